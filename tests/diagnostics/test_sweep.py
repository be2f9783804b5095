"""Bifurcation diagrams."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import echolet as el
from echolet.diagnostics import Bifurcation, bifurcation

pytestmark = pytest.mark.filterwarnings("ignore::echolet.ExtrapolationWarning")


def orbit(step, driver, steps, start=0.3):
    values = [start]
    while len(values) < steps:
        values.append(step(values[-1], driver))
    return np.array(values)


def logistic(x, rate):
    return rate * x * (1 - x)


def learned(runs, drivers):
    """Cubic polynomials, which hold each of these maps exactly."""
    model = el.ESNForecaster(el.Reservoir(0, delays=1, degree=3), washout=1, ridge=1e-12, robust=False, calibration=0)
    return model.fit(runs, [pd.DataFrame({"r": np.full(len(run), r)}) for run, r in zip(runs, drivers, strict=True)])


@pytest.fixture(scope="module")
def model():
    rates = 3.6, 3.7, 3.8, 3.9
    return learned([pd.Series(orbit(logistic, rate, 200), name="x") for rate in rates], rates)


@pytest.mark.parametrize("continued", [False, True])
def test_the_logistic_map_doubles_its_period_and_escapes_past_four(model, continued):
    found = bifurcation(model, "r", [2.8, 3.2, 4.5, 3.5], steps=64, continued=continued)
    table = found.table()
    for rate, period in (2.8, 1), (3.2, 2), (3.5, 4):
        true = np.sort(orbit(logistic, rate, 1000)[-period:])
        assert_allclose(np.sort(table.point[table.value == rate]), np.repeat(true, 64 // period), atol=1e-3)
    assert found.diverged.tolist() == [False, False, True, False]
    assert table[table.diverged].point.isna().tolist() == [True]
    assert np.isfinite(found.runs[2]).all()
    assert found.runs[2][-1, 0] < 0


def test_the_plot_draws_each_point_and_marks_a_run_that_diverged(model):
    with pytest.warns(el.ExtrapolationWarning):
        found = bifurcation(model, "r", [3.2, 4.5], steps=4)
    points, mark = found.plot().axes[0].lines
    assert_allclose(points.get_ydata(), found.table().point)
    assert mark.get_xdata()[0] == 4.5


def test_continued_runs_show_hysteresis():
    def cusp(x, push):
        return x + 0.1 * (push + x - x**3)

    pushes, starts = np.random.default_rng(0).uniform([-1, -2], [1, 2], (40, 2)).T
    model = learned([pd.Series(orbit(cusp, r, 20, x)) for r, x in zip(pushes, starts, strict=True)], pushes)
    table = bifurcation(model, 0, [-0.6, 0, 0.6, 0], steps=1, transient=300, continued=True).table()
    assert_allclose(table.point[[1, 3]], [-1, 1], atol=1e-3)


def test_a_run_of_a_reservoir_is_its_forecast():
    rhos = 26.0, 30.0
    runs = [el.data.lorenz(400, rho=rho) for rho in rhos]
    model = el.ESNForecaster(el.Reservoir(20), ridge=1e-3, bounds=None).fit(runs, [np.full(400, r) for r in rhos])
    found = bifurcation(model, 0, [27, 30], steps=30, transient=0)
    assert found.points == "maxima"
    assert_allclose(found.runs[1], model.forecast(30, history=runs[1], X=np.full(430, 30.0)), atol=1e-6)
    continued = bifurcation(model, 0, [30, 30], steps=15, transient=0, continued=True)
    assert_allclose(np.vstack(continued.runs), found.runs[1], atol=1e-6)


def test_a_cycle_has_one_maximum_wherever_its_rows_fall():
    wave = np.sin(0.37 * np.arange(500))[:, None]
    table = Bifurcation("r", np.ones(1), ["x"], [wave], np.zeros(1, bool), 0, "maxima").table()
    assert_allclose(table.point, np.ones(30), atol=1e-3)


@pytest.mark.parametrize(
    ("driver", "values", "words"), [("s", [3], "driver"), (1, [3], "driver"), (0, [], "values"), (0, ["a"], "values")]
)
def test_mistakes_are_named(model, driver, values, words):
    with pytest.raises(ValueError, match=words):
        bifurcation(model, driver, values)


def test_a_model_without_drivers_is_refused():
    with pytest.raises(ValueError, match="fitted with X"):
        bifurcation(el.ESNForecaster(el.Reservoir(5), strategy="recursive").fit(el.data.henon(200)), 0, [1])
