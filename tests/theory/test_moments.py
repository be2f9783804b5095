import itertools
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

import echolet as el
from echolet.theory import IID, Scalar, Symmetric, expected_squared_distance, moment_matrix, separation_sweep

UNIT_INTERVAL = [Fraction(1, order + 1) for order in range(121)]  # the moments of the uniform law on [0, 1]


@pytest.mark.parametrize(
    ("ensemble", "lags", "expected"),
    [
        (Scalar("gaussian", 1.5), 60, [8.944435456912866e-4, 9.427062853093276e119, 0.9962788303743267]),
        (Scalar(UNIT_INTERVAL), 60, [2.322890219987014e-91, 2.108515424219104, 0.6942305839149233]),
        (Scalar("uniform", 2), 60, [1.273034819740916e-24, 1.174429883844847e34, 0.7972966742143469]),
        (Scalar("semicircle", 1.5), 60, [1.065784496958458e-16, 2.169390731792077e54, 0.8977307284206843]),
        (Scalar("rademacher"), 60, [0, 31, 31 / 61]),
        (IID(100, 0.5), 3, [1.563395374275272, 100.0006666708148, 0.7529302162730744]),
        (IID(10), 7, [7.624413756305956, 61.13187218787234, 0.4073866839152558]),
        (Symmetric(100, 1, 0.25), 3, [50.12437887910973, 507866.6735128431, 0.9613778144963162]),
        (Symmetric(10000), 7, [56.2242464227998, 4747505.790746784, 0.7578437904128926]),
    ],
)
def test_spectra_match_independent_values(ensemble, lags, expected):
    b = moment_matrix(ensemble, lags)
    assert_allclose([b.min_eigenvalue, b.max_eigenvalue, b.dominance], expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("family", "units", "lags", "corner", "least"),
    [
        (IID, 2, 20, 2616707867375303589888000, 0.8501716590790534),
        (Symmetric, 2, 12, 121306376822400, 0.03002391497406054),
        (Symmetric, 3, 10, 1510584963075, 0.04866696480699292),
    ],
)
def test_long_lags_at_tiny_sizes(family, units, lags, corner, least):
    assert family(units, exponent=0).entry(lags, lags) == corner
    assert moment_matrix(family(units), lags).min_eigenvalue == pytest.approx(least, rel=1e-14)


def test_entries_as_polynomials():
    assert IID.polynomial(3, 5) == IID.polynomial(5, 3) == (0, 36, 54, 11, 4)
    assert IID.polynomial(4, 4) == (0, 48, 28, 28, 0, 1)
    assert Symmetric.polynomial(3, 5) == (0, -28, -4, 86, 37, 14)
    assert IID.polynomial(2, 3) == (0,)


@pytest.mark.parametrize("family", [IID, Symmetric])
def test_one_unit_is_the_scalar_gaussian(family):
    assert moment_matrix(family(1, 0.7), 14).entries == moment_matrix(Scalar("gaussian", 0.7), 14).entries


@pytest.mark.parametrize("ensemble", [IID(7, 0.9), Symmetric(5, 0.6), Scalar("rademacher"), Scalar("uniform")])
def test_eigenvectors_rebuild_the_matrix(ensemble):
    b = moment_matrix(ensemble, 7)
    vectors = b.eigenvectors
    assert_allclose(vectors.T @ vectors, np.eye(8), atol=1e-14)
    assert_allclose(vectors * b.eigenvalues @ vectors.T, b.to_numpy(), atol=1e-13 * b.max_eigenvalue)


def test_zero_and_repeated_eigenvalues_are_exact():
    b = moment_matrix(Scalar("rademacher"), 5)
    assert (b.eigenvalues.tolist(), b.multiplicities) == ([0, 0, 0, 0, 3, 3], (4, 2))
    assert b.never_separated.shape == (4, 6)
    for difference, weight in itertools.product(b.never_separated, (-1, 1)):
        assert abs(np.polyval(difference, weight)) < 1e-14


def test_extreme_differences_run_oldest_first():
    b = moment_matrix(IID(20, 0.5), 4)
    assert (np.abs(b.best_separated).argmax(), np.abs(b.worst_separated).argmax()) == (4, 0)
    assert expected_squared_distance(b.ensemble, b.worst_separated) == pytest.approx(b.min_eigenvalue)
    assert expected_squared_distance(b.ensemble, b.best_separated) == pytest.approx(b.max_eigenvalue)


def test_one_series_at_two_times():
    assert expected_squared_distance(IID(3), [1, 2, 4, 9], times=(1, 2)) == expected_squared_distance(IID(3), [1, 1, 2])


@pytest.mark.parametrize("ensemble", [IID(12, 0.8), Symmetric(12, 0.5)])
def test_the_linear_reservoir_agrees_within_its_standard_error(ensemble):
    x, y = np.array([1.0, -2, 0.5, 1]), np.array([0.0, 1, 1, 0.5])
    settings = {"activation": "linear", "input_distribution": "ones", "bias_scaling": 0}
    settings |= {"topology": ensemble.topology, "entry_deviation": ensemble.deviation}
    reservoirs = (el.Reservoir(12, random_state=seed, **settings).fit(x) for seed in range(600))
    squares = [np.sum((each.transform(x)[-1] - each.transform(y)[-1]) ** 2) for each in reservoirs]
    assert abs(np.mean(squares) - expected_squared_distance(ensemble, x, y)) < 3 * np.std(squares) / np.sqrt(600)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: moment_matrix(IID(5), 31), "exact limit of 30.*sample"),
        (lambda: moment_matrix(Symmetric(5), 33), "exact limit of 32"),
        (lambda: separation_sweep(IID(5), [3, 500]), "exact limit"),
        (lambda: Scalar("gausian"), "gaussian"),
        (lambda: IID(0), "units"),
        (lambda: moment_matrix(Scalar([1, 0, -1]), 1), "negative eigenvalue"),
        (lambda: moment_matrix(Scalar([1, 0, 1]), 2), "order 3 is needed"),
        (lambda: moment_matrix(Scalar(scale=1e100), 3).max_eigenvalue, "no float can hold"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
