"""What holds for any series. Each seed draws one: its kind, size, faults and calendar."""

import numpy as np
import pandas as pd
import pytest

import echolet as el

pytestmark = pytest.mark.filterwarnings("ignore::echolet.DataWarning", "ignore::echolet.CalibrationWarning")

CALENDARS = [
    lambda rows: pd.RangeIndex(rows),
    lambda rows: pd.date_range("2001", periods=rows, freq="ME"),
    lambda rows: pd.period_range("1950", periods=rows, freq="Q"),
    lambda rows: pd.date_range(end="2024-03-31", periods=rows, freq="h", tz="Europe/Oslo"),
    lambda rows: pd.bdate_range("2024", periods=rows, freq="C", weekmask="Tue Wed Sat", holidays=["2024-06-04"]),
    lambda rows: pd.date_range("2020", periods=rows, freq="SMS"),
    lambda rows: pd.date_range("2024-02-05 09:00", periods=rows, freq="bh"),
    lambda rows: pd.date_range(end="2024-04-25", periods=rows, tz="Africa/Cairo"),
]


def small(**params):
    return el.ESNForecaster(el.Reservoir(10), horizon=5, members=1, **params)


def drawn(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([12, 25, 70, 200]))
    time, noise = np.arange(rows), rng.standard_t(3, rows)
    kinds = [noise, 50 + noise.cumsum(), np.exp(time / 40 + noise / 20), rng.poisson(0.4, rows), time // 30, 0 * time]
    y = kinds[seed % 7] if seed % 7 < 6 else 20 + 9 * np.sin(time * np.pi / 6) + noise
    y = y * 10.0 ** rng.choice([0, 0, -30, 30])
    faults = rng.integers(1, rows, rng.integers(0, 4))
    y[faults] = rng.choice([np.nan, 0, 1e4 * np.abs(y).max()], len(faults))
    return pd.Series(y, CALENDARS[seed % 8](rows))


@pytest.mark.parametrize("seed", range(28))
def test_forecasts_are_finite_ordered_bounded_and_saved_whole(seed, tmp_path):
    y = drawn(seed)
    bounds = (None, y.quantile(0.7)) if seed % 3 == 0 else "auto"
    model = small(bounds=bounds).fit(y)
    levels = np.random.default_rng(seed).uniform(size=9)
    tables = [model.forecast(), model.forecast_quantiles(levels), model.sample_paths(20)]
    values = np.column_stack(tables)
    assert np.isfinite(values).all()
    assert (np.diff(tables[1][np.sort(levels)]) >= 0).all()
    assert values.max() <= bounds[1] if seed % 3 == 0 else values.min() >= 0 or y.min() < 0
    assert list(tables[0].index) == list(tables[1].index)
    assert tables[0].index[0] > y.index[-1]
    model.save(tmp_path / "model")
    loaded = el.load(tmp_path / "model")
    again = [loaded.forecast(), loaded.forecast_quantiles(levels), loaded.sample_paths(20)]
    np.testing.assert_array_equal(np.column_stack(again), values)
    assert list(again[0].index) == list(tables[0].index)
    np.testing.assert_allclose(model.forecast_quantiles(levels, history=y), tables[1], atol=1e-9 * y.abs().max())


@pytest.mark.parametrize("seed", range(16))
def test_one_changed_value_has_a_bounded_effect(seed):
    rng = np.random.default_rng(seed)
    time, noise = np.arange(150), rng.normal(size=150)
    y = 100 + [noise, noise.cumsum(), noise + 8 * np.sin(time * np.pi / 6), noise + time / 3][seed % 4]
    model, changed = small().fit(y), y.copy()
    changed[rng.choice([149, 149, 148, 140, rng.integers(150)])] += rng.choice([-1, 1]) * 10 ** rng.uniform(0, 9)
    before = model.forecast_quantiles([0.1, 0.5, 0.9])
    for after in (
        small().fit(changed).forecast_quantiles(before.columns),
        model.forecast_quantiles(before.columns, history=changed),
    ):
        assert (after - before).abs().max(axis=None) < 25


def test_a_zone_from_dateutil_is_saved_by_its_name(tmp_path):
    try:
        days = pd.date_range("2023-01-01", periods=80, tz="dateutil/Europe/Vienna")
    except AttributeError:
        pytest.skip("pandas 2 cannot use the zones of python-dateutil 3 or later")
    model = small().fit(pd.Series(np.arange(80.0), days))
    model.save(tmp_path / "model")
    assert b"zoneinfo" not in (tmp_path / "model").read_bytes()
    future = el.load(tmp_path / "model").forecast(history=pd.Series(np.arange(80.0), days + pd.Timedelta(days=2))).index
    assert list(future.hour) == [0] * 5
    assert el.load(tmp_path / "model").forecast().index.equals(model.forecast().index)
