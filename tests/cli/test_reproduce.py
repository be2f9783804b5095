import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

import echolet as el
from echolet import theory
from echolet.papers.authors_data import loose_lorenz, stepped_mackey_glass
from echolet.papers.search import PAPER, Reproduction, _problem


def test_search(command):
    small = ("--data", "authors", "--trials-per-stage", 8, "--sizes", "10,12", "--repeats", 1, "--workers", 1)
    ran = command("reproduce", "search", *small, "--out", "paper")
    assert ran.status == 0, ran.err
    assert all(words in ran.out for words in ("0.00978", "orders of magnitude", "Claim 1", "Claim 2", "Claim 3"))
    at_papers_values = re.search(r"here is (\S+) on Lorenz and (\S+) on Mackey-Glass", ran.out).groups()
    for found, task in zip(at_papers_values, PAPER, strict=True):
        assert PAPER[task]["test NRMSE"] / 3 < float(found) < PAPER[task]["test NRMSE"] * 3
    for task in ("lorenz", "mackey-glass"):
        result = el.load_run(f"paper/{task}")
        assert (result.setup.search_rows, result.comparison.rows, result.setup.instances) == (6010, 2000, 5)
        assert f"{result.comparison.fresh_losses.mean():.3g}" in ran.out
    assert all(Path(f"paper/figure-{number}.png").read_bytes().startswith(b"\x89PNG") for number in (5, 6))
    figures = Reproduction({task: el.load_run(f"paper/{task.lower()}") for task in PAPER}, None, None).figures()
    titles = {number: re.findall(r"nrmse by (\w+)", chart._repr_html_()) for number, chart in figures.items()}
    assert set(titles[5]) == {"input_scaling", "ridge"}
    assert set(titles[6]) == {"spectral_radius", "leak_rate", "ridge", "connectivity", "input_connectivity"}


@pytest.mark.parametrize("words", [("--sizes", "many"), ("--sizes", "0"), ("--repeats", 0), ("--data", "mine")])
def test_bad_options(command, words):
    ran = command("reproduce", "search", *words)
    assert ran.status == 1
    assert words[0].strip("-") in ran.err


@pytest.mark.parametrize("units", [10, 100])
def test_the_folds_hold_the_papers_two_thousand_rows(units):
    folds = _problem("Lorenz", units).plan({}).folds
    assert [(len(train), len(held)) for train, held in folds] == [(2000, 2000)] * 3
    assert folds[0][0][0] == units


def test_the_authors_series_are_those_of_their_library():
    """The values are ReservoirPy 0.2.3's."""
    assert_allclose(stepped_mackey_glass(501)[[1, 100, 500]], [1.115328885113, 1.253701323296, 0.935688238696])
    expected = [[1.107218922459, 1.798299561443, 0.965170681088], [-9.776998097096, -7.934731410215, 30.815759280599]]
    assert_allclose(loose_lorenz(300)[[1, 200]], expected)


def test_the_authors_lorenz_strays_from_the_equations_at_each_step():
    def field(time, point):
        x, y, z = point
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    series = loose_lorenz(800)[700:]
    exact = [solve_ivp(field, (0, 0.03), point, "DOP853", rtol=1e-10, atol=1e-10).y[:, -1] for point in series[:-1]]
    assert 3e-5 < np.std((series[1:] - exact) / np.ptp(series, axis=0)) < 1e-3


def test_the_open_questions(command):
    ran = command("reproduce", "questions", "--lags", 10, "--samples", 2000, "--out", "open")
    assert ran.status == 0, ran.err
    assert all(Path(f"open/question-0{number}.png").read_bytes().startswith(b"\x89PNG") for number in range(1, 5))
    lags, sizes, patterns, widths = (pd.read_csv(f"open/question-0{number}.csv") for number in range(1, 5))
    assert lags.set_index(["N", "T"]).dominance[2][[5, 10]].round(2).tolist() == [0.79, 0.91]
    for lag, units in sizes[sizes.scale == "1"][["T", "N"]].to_numpy().tolist():
        fewer, enough = (theory.moment_matrix(theory.IID(each), lag).dominance for each in (units - 1, units))
        assert enough <= 1.1 / (lag + 1) < fewer
    worst = patterns.query("weights == 'iid, N = 10' and pattern == 'worst' and T == 4").weight.to_numpy()
    matrix = theory.moment_matrix(theory.IID(10), 4)
    assert worst @ matrix.to_numpy() @ worst == pytest.approx(matrix.min_eigenvalue)
    far = widths.query("difference == 'every value' and N == 10 and T == 10").set_index("activation").width
    assert far["tanh"] < far["linear"]
    assert command("reproduce", "questions", "--lags", 31).status == 1


def test_a_spectrum_with_a_leak_and_sparse_weights(command):
    words = "--units", 20, "--lags", 3, "--leak-rate", 0.5, "--connectivity", 0.2, "--channels", 2
    found = json.loads(command("separation", *words, "--input-distribution", "sign", "--json").out)
    feed = {"leak_rate": 0.5, "input_distribution": "sign", "input_scaling": [1, 1]}
    exact = theory.moment_matrix(theory.NonGaussian(20, connectivity=0.2), 3, **feed)
    assert (found["eigenvalues"], found["connectivity"]) == (exact.eigenvalues.tolist(), 0.2)
    assert command("separation", "--weights", "uniform", "--connectivity", 0.5).status == 1
