"""A simulator whose inputs have blanks, or whose labels skip rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import echolet as el

pytestmark = pytest.mark.filterwarnings("ignore::echolet.DataWarning")
QUICK = {"candidates": 8, "members": 2}
LINEAR = {"candidates": 1, "members": 0}
LABELS = {
    "seconds": lambda rows: pd.date_range("2025-01-01", periods=rows, freq="s"),
    "numbers": lambda rows: pd.Index(0.5 * np.arange(rows)),
}


def record(rows, seed, labels="seconds", hold=7):
    rng = np.random.default_rng(seed)
    u = np.repeat(rng.uniform(-2, 2, rows + 100), hold)[: rows + 100]
    y = lfilter([0, 0.15], [1, -1.6, 0.75], np.tanh(u)) + 0.03 * rng.normal(size=len(u))
    return (pd.Series(each[100:], LABELS[labels](rows)) for each in (u, y))


def blanked(u, gap, share=0.0):
    blank = np.random.default_rng(0).random(len(u)) < share
    blank[gap] = True
    return u.mask(blank)


def simulated(model, u, y):
    return model.predict(u.iloc[20:], u.iloc[:20], target_history=y.iloc[:20])


U, Y = record(1500, 0)
V, Z = record(400, 1)


@pytest.fixture(scope="module")
def model():
    return el.ESNSimulator(**QUICK).fit(U, Y)


@pytest.mark.parametrize("hold", [1, 7])
def test_blanks_and_a_long_gap_cost_little(hold):
    (u, y), (v, z) = record(1500, 0, hold=hold), record(400, 1, hold=hold)
    clean = el.ESNSimulator(**QUICK).fit(u, y)
    with pytest.warns(el.DataWarning, match="bridges gaps"):
        gapped = el.ESNSimulator(**QUICK).fit(blanked(u, slice(600, 800), 0.03), y)
    clean_error, error = ((simulated(each, v, z) - z).std() for each in (clean, gapped))
    assert error < 1.3 * clean_error


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("end", [350, 1200])
def test_a_long_gap_cuts_the_record(labels, end):
    u, y = record(1500, 0, labels)
    parts = el.ESNSimulator(**LINEAR).fit([u.iloc[:300], u.iloc[end:]], [y.iloc[:300], y.iloc[end:]])
    blank = blanked(u, slice(300, end))
    for inputs, outputs in (blank, y), (blank.dropna(), y[blank.notna()]):
        gapped = el.ESNSimulator(**LINEAR).fit(inputs, outputs)
        assert_allclose(simulated(gapped, V, Z), simulated(parts, V, Z), atol=1e-9)


@pytest.mark.parametrize("labels", LABELS)
def test_a_missing_input_holds_and_an_absent_row_is_left_out(model, labels):
    v, z = record(400, 1, labels)
    blank = blanked(v, np.r_[5, 20:23, 100:140, 300])
    there = blank.notna()
    expected = simulated(model, blank.ffill(), z)
    with pytest.warns(el.DataWarning, match="holds its last value") as said:
        assert_array_equal(simulated(model, blank, z), expected)
    assert [each.category for each in said].count(el.DataWarning) == 1
    short = model.predict(blank.iloc[20:].dropna(), blank.iloc[:20], target_history=z.iloc[:20])
    pd.testing.assert_series_equal(short, expected[there], check_freq=False)

    z = z.where(there)
    ahead = model.predict_ahead(blank.ffill(), z, 3)
    assert_array_equal(model.predict_ahead(blank, z, 3), ahead)
    assert_array_equal(model.predict_ahead(v[there], z[there], 3), ahead[there])
    assert model.score(v[there], z[there]) == model.score(blank, z) == model.score(blank.ffill(), z)


def test_pieces_equal_the_whole(model):
    blank = blanked(V, np.r_[0:2, 50:60, 100:140])
    whole = model.stream().run(blank)
    stream = model.stream()
    assert_array_equal([stream.step(each) for each in blank], whole)
    stream = model.stream()
    pieces = [blank[:55], blank[55:100], blank[140:]]
    assert_array_equal(pd.concat(map(stream.run, pieces)), whole.drop(whole.index[100:140]))


def test_the_band_widens_in_a_gap_and_narrows_again(model):
    start = {"history": V[:20], "target_history": Z[:20]}
    lower, upper = model.predict_interval(blanked(V, slice(100, 200))[20:], **start)
    assert Z[20:].between(lower, upper)[80:200].mean() > 0.85
    clean_lower, clean_upper = model.predict_interval(V[20:], **start)
    ratio = (upper - lower) / (clean_upper - clean_lower)
    assert_allclose(pd.concat([ratio[:80], ratio[280:]]), 1, atol=0.02)


def test_a_search_takes_gaps(tmp_path):
    blank = blanked(U, np.r_[600:700, 1400:1410], 0.01)
    result = el.tune(el.ESNSimulator(**QUICK), blank.dropna(), Y[blank.notna()], test=0.2, trials=2, instances=1)
    scores = result.comparison.table().rmse
    assert scores["echo state network"] < scores["linear ARX"]
    assert "Simulation of" in result.report(tmp_path / "report.html").read_text()


def test_an_input_that_is_hardly_ever_known_is_named():
    with pytest.raises(ValueError, match="gaps in X, most of all in flow"):
        el.ESNSimulator().fit(pd.DataFrame({"valve": U, "flow": U[:10]}), Y)
