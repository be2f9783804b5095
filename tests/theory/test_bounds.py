import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from echolet.theory import IID, Scalar, Symmetric, moment_matrix
from echolet.theory.bounds import (
    best_symmetric_scale,
    dominance_bounds,
    entry_bounds,
    growth_bounds,
    large_size_limits,
    long_lag_limits,
    spectrum_bounds,
)

MANY = [kind(units, scale) for kind in (IID, Symmetric) for units in (1, 2, 7, 100) for scale in (0.5, 1, 1.5)]
ONE = [Scalar(law, scale) for law in ("gaussian", "rademacher", "uniform", "semicircle") for scale in (0.25, 1.5)]
NAMES = "min_eigenvalue", "max_eigenvalue", "dominance"


def holds(statement, truth):
    sign = {"lower bound": 1, "upper bound": -1}[statement.kind]
    return sign * (truth - statement.value) >= -1e-14 * abs(truth)


@pytest.mark.parametrize("ensemble", MANY + ONE, ids=repr)
def test_spectrum_bounds_hold_and_the_extremes_spread_with_the_lag(ensemble):
    matrices = [moment_matrix(ensemble, lag) for lag in range(9)]
    for matrix in matrices:
        found, plain = spectrum_bounds(matrix), matrix.to_numpy()
        assert all(holds(each, getattr(matrix, name)) for name in NAMES for each in found[name])
        row = np.linalg.norm(plain, axis=1).max()
        twin = [plain.diagonal().min(), row, plain.trace(), row / plain.trace()]
        assert [float(each) for name in NAMES for each in found[name]] == pytest.approx(twin, 1e-12, 0)
    for shorter, longer in itertools.pairwise(matrices):
        assert longer.min_eigenvalue <= shorter.min_eigenvalue <= shorter.max_eigenvalue <= longer.max_eigenvalue


@pytest.mark.parametrize("ensemble", MANY, ids=repr)
def test_bounds_on_entries_hold(ensemble):
    for lag, other in itertools.product(range(7), repeat=2):
        entry = float(ensemble.entry(lag, other))
        if ensemble.units > (lag + other) // 2:
            assert all(holds(each, entry) for each in entry_bounds(ensemble, lag, other))
        for step, factor in growth_bounds(ensemble, lag, other).items():
            later = float(ensemble.entry(lag + step, other + step))
            assert holds(factor, later / entry) if entry else later == 0


def test_bounds_on_entries_worked_out_by_hand():
    iid, symmetric = IID(5, scale=2, exponent=0), Symmetric(5, scale=2, exponent=0)
    assert [each.value / 16 for each in entry_bounds(symmetric, 1, 3)] == [2 * 60, 2 * 125 + 3 * 16 * 25]
    assert [each.value / 16 for each in entry_bounds(iid, 2, 2)] == [60, 125 + 3 * 16 * 25]
    assert [each.value / 16 for each in entry_bounds(iid, 1, 3)] == [0, 3 * 16 * 25]
    assert growth_bounds(symmetric, 1, 3)[1].value == pytest.approx(4 * (1 + 8 / 30))
    assert [each.value for each in growth_bounds(iid, 1, 3).values()] == pytest.approx([20, 16 * (1 + 4 / 25)])


@pytest.mark.parametrize(
    ("ensemble", "max_lag", "p", "q"),
    [
        (IID(2), 7, 8, 118),
        (IID(2), 20, 21, 6602 / 765),
        (IID(2, scale=2), 20, 1466015503701 / 1099511627776, 199 / 153),
        (IID(10), 7, 8, 43752502),
        (IID(10, scale=2**0.5), 7, 255 / 128, 4102503 / 2),
        (IID(10, scale=0.5**0.5), 7, 8, 700010002),
    ],
)
def test_theorem_24(ensemble, max_lag, p, q):
    always, eventually = dominance_bounds(ensemble, max_lag)
    assert (1 / always.value, 1 / eventually.value) == pytest.approx((p, q), 1e-12)
    assert eventually.kind == "lower bound past an unknown lag"
    assert len(dominance_bounds(ensemble, 5)) == 1
    for lag in 0, 1, 5, 7, 12:
        truth, found = moment_matrix(ensemble, lag).dominance, dominance_bounds(ensemble, lag)
        assert holds(found[0], truth)
        assert found[-1].value <= truth


@pytest.mark.parametrize(
    ("scale", "max_lag", "least", "most"),
    [
        (0.25, 5, 0.01078989789203075, 9.087463406236423e-4),
        (0.25, 100, 2.418867903530108e-29, 2.582665185822486e66),
        (1, 20, 0.008085030574226456, 3.204978985919153e23),
        (1.5, 60, 0.001099667902013234, 9.43348000309063e119),
    ],
)
def test_the_formulas_of_theorem_5(scale, max_lag, least, most):
    found = long_lag_limits(Scalar("gaussian", scale), max_lag)
    assert [found[name].value for name in NAMES] == pytest.approx([least, most, 1], 1e-13, 0)
    assert {each.kind for each in found.values()} == {"limit in lags"}


@pytest.mark.parametrize(("ensemble", "lags"), [(Scalar("gaussian"), (20, 30, 50)), (Symmetric(2), (4, 8, 14))])
def test_exact_values_approach_the_limits_in_the_lags(ensemble, lags):
    pairs = [(moment_matrix(ensemble, lag), long_lag_limits(ensemble, lag)) for lag in lags]
    for name in pairs[0][1]:
        gaps = [abs(getattr(exact, name) / limit[name].value - 1) for exact, limit in pairs]
        assert gaps == sorted(gaps, reverse=True)
        assert gaps[-1] < (0.3 if name == "min_eigenvalue" else 0.05)


def test_the_logarithm_outlasts_the_range_of_floats():
    most = long_lag_limits(Scalar("gaussian"), 1000)["max_eigenvalue"]
    assert most.value == math.inf
    assert most.log10 == pytest.approx(math.log10(math.prod(range(1, 2000, 2))), abs=1e-4)


@pytest.mark.parametrize("kind", [IID, Symmetric])
@pytest.mark.parametrize("exponent", [0.25, 0.5, 1])
@pytest.mark.parametrize("scale", [0.6, 1, 1.5])
def test_a_huge_reservoir_has_the_limits_in_the_units(kind, exponent, scale):
    ensemble = kind(10**12, scale, exponent)
    exact, found = moment_matrix(ensemble, 5), large_size_limits(ensemble, 5)
    assert list(found) == list(NAMES[exponent != 0.5 :])
    for name, limit in found.items():
        assert limit.kind == "limit in units"
        assert limit.value == pytest.approx(getattr(exact, name), 1e-5)


@pytest.mark.parametrize(
    ("scale", "max_lag", "expected"),
    [
        (0.5, 6, ("1/4096", 1, "4096/5461")),
        (0.9, 3, ("531441/1000000", 1, "1000000/2997541")),
        (1, 20, (1, 1, "1/21")),
        (1.5, 6, (1, "531441/4096", "531441/953317")),
    ],
)
def test_the_iid_limit(scale, max_lag, expected):
    least, most, dominance = (each.value for each in large_size_limits(IID(8, scale), max_lag).values())
    assert [least / 8, most / 8, dominance] == pytest.approx([float(Fraction(each)) for each in expected], 1e-14, 0)


@pytest.mark.parametrize(
    ("max_lag", "scale", "dominance"),
    [
        (1, 1, 0.5),
        (2, 0.8408964152537145, 0.6306019374818707),
        (3, 0.7548934065278691, 0.4518614452041029),
        (5, 0.6741056493693858, 0.4274391273339878),
        (6, 0.6476356358748565, 0.495875954907613),
        (12, 0.5809258593237174, 0.4328120444087209),
    ],
)
def test_the_best_symmetric_scale(max_lag, scale, dominance):
    found = best_symmetric_scale(max_lag)
    assert found == pytest.approx(scale, 1e-12)
    assert large_size_limits(Symmetric(9, found), max_lag)["dominance"].value == pytest.approx(dominance, 1e-12)


@pytest.mark.parametrize("max_lag", [4, 7, 9, 20, 21, 60])
def test_no_scale_on_a_grid_beats_the_best(max_lag):
    degree = np.add.outer(*[np.arange(max_lag + 1)] * 2)
    moments = np.array([0.0 if k % 2 else math.comb(k, k // 2) / (k // 2 + 1) for k in range(2 * max_lag + 1)])

    def dominance(scale):
        matrix = moments[degree] * scale**degree
        return np.linalg.eigvalsh(matrix)[-1] / matrix.trace()

    assert dominance(best_symmetric_scale(max_lag)) <= min(map(dominance, np.linspace(0.2, 2, 400)))


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (spectrum_bounds, [np.eye(2)], "result of moment_matrix"),
        (entry_bounds, [IID(3), 3, 3], "at least 4 units"),
        (entry_bounds, [IID(3), -1, 3], "lag=-1"),
        (growth_bounds, [Scalar(), 1, 1], "IID"),
        (dominance_bounds, [Symmetric(3), 3], "spectrum_bounds"),
        (large_size_limits, [Scalar(), 3], "IID"),
        (long_lag_limits, [IID(3), 3], "No limit"),
        (long_lag_limits, [Scalar("uniform"), 3], "No limit"),
        (long_lag_limits, [Symmetric(3), 400], "limit"),
        (best_symmetric_scale, [0], "max_lag=0"),
    ],
)
def test_refusals(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
