import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline

from echolet.data import henon, lorenz, mackey_glass, narma, rossler

GENERATORS = [(mackey_glass, ()), (lorenz, (3,)), (rossler, (3,)), (henon, (2,)), (narma, (2,))]


def generate(generator, steps, **options):
    series = generator(steps, **options)
    return np.column_stack(series) if generator is narma else series


def solve(field, start, times):
    return solve_ivp(field, times[[0, -1]], start, "DOP853", times, rtol=1e-11, atol=1e-12).y.T


@pytest.mark.parametrize(("generator", "channels"), GENERATORS)
def test_a_longer_series_begins_with_the_shorter_and_the_seed_varies_it(generator, channels):
    short = generate(generator, 500)
    assert short.shape == (500, *channels)
    np.testing.assert_array_equal(generate(generator, 1000)[:500], short)
    assert not np.allclose(generate(generator, 500, random_state=1), short, atol=0.01)


@pytest.mark.parametrize("step", [0.02, 0.13])
def test_lorenz_obeys_its_equations(step):
    def field(_, point):
        x, y, z = point
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    series = lorenz(int(1 / step), step=step)
    np.testing.assert_allclose(series, solve(field, series[0], step * np.arange(len(series))), atol=2e-4)


def test_rossler_obeys_its_equations():
    def field(_, point):
        x, y, z = point
        return -y - z, x + 0.15 * y, 0.2 + z * (x - 10)

    series = rossler(100, a=0.15, c=10)
    np.testing.assert_allclose(series, solve(field, series[0], 0.1 * np.arange(100)), atol=1e-3)


@pytest.mark.parametrize("delay", [17, 29.9])
def test_mackey_glass_obeys_its_equation(delay):
    series = mackey_glass(2000, step=0.1, delay=delay)
    times = 0.1 * np.arange(2000)
    past = CubicSpline(times + delay, series)
    solved = solve(lambda t, x: 0.2 * past(t) / (1 + past(t) ** 10) - 0.1 * x, series[300:301], times[300:])
    np.testing.assert_allclose(series[300:], solved[:, 0], atol=1e-6)
    assert series.std() > 0.15


def test_mackey_glass_is_one_trajectory_at_any_step():
    np.testing.assert_allclose(mackey_glass(10_000, step=0.1)[::10], mackey_glass(1000), atol=1e-10)


def test_henon_obeys_its_map():
    x, y = henon(1000).T
    np.testing.assert_allclose(x[1:], 1 - 1.4 * x[:-1] ** 2 + y[:-1], atol=1e-14)
    np.testing.assert_allclose(y[1:], 0.3 * x[:-1], atol=1e-14)


@pytest.mark.parametrize(("order", "beta"), [(10, 0.05), (2, 0.25), (25, 0.02)])
def test_narma_obeys_its_equation_and_stays_bounded(order, beta):
    u, y = narma(200_000, order=order)
    t = np.arange(order - 1, len(y) - 1)
    sums = np.convolve(y, np.ones(order))[t]
    expected = 0.3 * y[t] + beta * y[t] * sums + 1.5 * u[t - order + 1] * u[t] + 0.1
    np.testing.assert_allclose(y[t + 1], expected, atol=1e-13)
    assert 0 < y.min() < y.max() <= 1
    assert 0 <= u.min() < u.max() <= 0.5
    assert u.mean() == pytest.approx(0.25, abs=0.002)
    np.testing.assert_array_equal(narma(100_000, order=order)[0], u[:100_000])


@pytest.mark.parametrize(
    ("generator", "options", "message"),
    [
        (lorenz, {"steps": 0}, "steps=0"),
        (rossler, {"steps": 5, "step": -1}, "step=-1"),
        (mackey_glass, {"steps": 5, "delay": 0}, "delay=0"),
        (henon, {"steps": 5, "a": 3}, "diverges with a=3"),
        (narma, {"steps": 500, "beta": 0.5}, "beta=0.5"),
    ],
)
def test_impossible_arguments_are_named(generator, options, message):
    with pytest.raises(ValueError, match=message):
        generator(**options)
