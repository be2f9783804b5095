import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_mpoly_ctx

from echolet.theory import IID, Scalar, Symmetric, expected_squared_distance
from echolet.theory.concentration import Concentration, partition_norm
from echolet.theory.variance import squared_distance_variance, variance_polynomial

approx = pytest.approx


def expanded(kind, units, series):
    """The squared distance written out in the free weights, at unit variance."""
    places = [(i, j) for i in range(units) for j in range(units) if kind is IID or i <= j]
    ring = fmpq_mpoly_ctx.get(tuple(f"w{i}{j}" for i, j in places), "lex")
    free = dict(zip(places, ring.gens(), strict=True))
    weight = {(j, i): w for (i, j), w in free.items()} | free
    state = [ring.constant(0)] * units
    for value in series:
        state = [sum(weight[i, j] * state[j] for j in range(units)) + value for i in range(units)]
    return sum(each**2 for each in state)


def gaussian_mean(polynomial):
    terms = ((powers, c) for powers, c in polynomial.terms() if not any(p % 2 for p in powers))
    return sum((c * math.prod(math.prod(range(1, p, 2)) for p in powers) for powers, c in terms), fmpq())


@pytest.mark.parametrize(
    ("series", "derivatives", "variance", "etas"),
    [
        ([1, 0, 0], [3, 0, 12, 0, 24], 96, {3: 0.015625, 100: 2.041241452319315}),
        ([0.5**0.5, 0, 0.5**0.5], [3, 0, 8, 0, 12], 38, {3: 0.0625, 20: 1.290994448735806}),
        ([(2 / 3) ** 0.5, 6**-0.5, 6**-0.5], [3, 7 / 3, 29 / 3, 4, 16], 65.5, {12: 0.5625, 100: 2.5}),
        ([1, -2, 3, 1], [51, -84, 220, -300, 600, -480, 720], 63896, {12: 1 / 3600, 1000: 1.115721583470283}),
    ],
)
@pytest.mark.parametrize("ensemble", [Scalar(), IID(1), Symmetric(1)])
def test_example_5(ensemble, series, derivatives, variance, etas):
    tails = Concentration(ensemble, series)
    assert [float(tails.derivative(k)) for k in range(tails.degree + 1)] == approx(derivatives, rel=1e-12)
    assert squared_distance_variance(ensemble, series) == approx(variance, rel=1e-12)
    for t, eta in etas.items():
        assert tails.eta(t) == approx((eta, eta), rel=1e-12)


@pytest.mark.parametrize(
    ("kind", "gradient", "hessian", "norms", "variance", "etas"),
    [
        (IID, [1] * 4, np.kron(np.eye(2), np.ones((2, 2))), [12, 12.72792206135786, 9], 225, [1 / 162, 100 / 9]),
        (
            Symmetric,
            [1, 2, 1],
            [[1, 1, 0], [1, 2, 1], [0, 1, 1]],
            [14.69693845669907, 14.23024947075771, 13.5],
            1269 / 4,
            [1 / 216, 200 / 27],
        ),
    ],
)
def test_example_6(kind, gradient, hessian, norms, variance, etas):
    ensemble = kind(2, scale=0.5, exponent=0)
    tails = Concentration(ensemble, [4, 0], [1, 2])
    assert tails.derivative(0) == approx(17)
    assert tails.derivative(1) == approx(-6 * np.array(gradient))
    assert tails.derivative(2) == approx(4.5 * np.array(hessian))
    assert np.transpose([tails.norm(b) for b in ([1], [2], [1, 1])]) == approx(np.array([norms] * 2), rel=1e-12)
    assert np.transpose([tails.eta(1), tails.eta(100)]) == approx(np.array([etas] * 2), rel=1e-12)
    assert squared_distance_variance(ensemble, [3, -2]) == variance


def test_reference_polynomials():
    iid = {(5, 4): 4, (4, 4): 8, (4, 3): 48, (3, 4): 32, (3, 3): 176, (3, 2): 164}
    assert variance_polynomial("iid", [1, -2, 3]) == iid | {(2, 4): 52, (2, 3): 256, (2, 2): 324, (2, 1): 144}
    symmetric = {(3, 2): 162, (2, 2): 162, (2, 1): 288, (1, 2): -162, (1, 1): -144}
    assert variance_polynomial("symmetric", [3, -2]) == symmetric
    assert squared_distance_variance(IID(50), [2, 1, -1, 3]) == 7238386157 / 390625
    assert squared_distance_variance(Symmetric(10), [1, -2, 3]) == 1564729 / 125


@pytest.mark.parametrize(
    ("kind", "variance"), [(IID, 2379832778835 / 440015975569), (Symmetric, 106785999293949 / 7040255609104)]
)
def test_the_series_of_figure_10(kind, variance):
    series = np.array([(-1) ** t / math.factorial(6 - t) for t in range(6)])
    series /= np.linalg.norm(series)
    assert squared_distance_variance(kind(2), series) == approx(variance, rel=1e-12)
    tails = Concentration(kind(2), series)
    assert sum(tails.norm([k]).upper ** 2 / math.factorial(k) for k in range(1, 11)) == approx(variance, rel=1e-12)
    assert tails.derivative(0) == approx(expected_squared_distance(kind(2), series), rel=1e-12)


@pytest.mark.parametrize("kind", [IID, Symmetric])
@pytest.mark.parametrize(("units", "series"), [(2, [1, -2, 3, 1, 0, 2, -1]), (3, [2, 1, -1, 3]), (4, [1, 2, -3])])
def test_variance_against_the_expanded_polynomial(kind, units, series):
    square = expanded(kind, units, series)
    variance = sum(c * units**n for (n, _), c in variance_polynomial(kind.topology, series).items())
    assert variance == int(gaussian_mean(square**2) - gaussian_mean(square) ** 2)


@pytest.mark.parametrize("kind", [IID, Symmetric])
def test_tensors_against_the_expanded_polynomial(kind):
    tails, square = Concentration(kind(2, exponent=0), [2, -1, 3]), expanded(kind, 2, [2, -1, 3])
    for order in range(5):
        tensor = tails.derivative(order)
        for index in np.ndindex(tensor.shape):
            slope = square
            for variable in index:
                slope = slope.derivative(variable)
            assert tensor[index] == approx(float(gaussian_mean(slope)))


def test_eta_against_every_partition_of_the_axes():
    tails, found = Concentration(Symmetric(2), [2, -1, 3]), []
    for order in range(1, 5):
        for labels in itertools.product(range(order), repeat=order):
            if all(label <= max(labels[:i], default=-1) + 1 for i, label in enumerate(labels)):
                blocks = [[i for i in range(order) if labels[i] == label] for label in set(labels)]
                norm = partition_norm(tails.derivative(order), blocks)
                assert norm == approx(tails.norm([len(block) for block in blocks]), rel=1e-6)
                found.append((norm, len(blocks)))
    assert len(found) == 1 + 2 + 5 + 15
    for t in (1, 300, 1e6):
        ends = [min((t / norm[end]) ** (2 / count) for norm, count in found) for end in (1, 0)]
        assert tails.eta(t) == approx(ends, rel=1e-6)
    assert tails.eta(1e6).lower < tails.eta(1e6).upper


def test_norms_of_three_blocks():
    rng = np.random.default_rng(0)
    a, b, c = (np.linalg.qr(rng.normal(size=(4, 4)))[0] for _ in range(3))
    assert partition_norm(np.einsum("r,ir,jr,kr->ijk", [5, 2, 1, 0.5], a, b, c), [[0], [1], [2]]) == approx((5, 5))
    w = np.zeros((2, 2, 2))
    w[0, 0, 1] = w[0, 1, 0] = w[1, 0, 0] = 1  # its norm is 2 / sqrt(3), and each flattening has sqrt(2)
    assert partition_norm(w, [[0], [1], [2]]) == approx((2 / 3**0.5, 2**0.5), rel=1e-6)
    tensor = rng.normal(size=(2, 3, 4))
    assert partition_norm(tensor, [[2, 0], [1]]).lower == approx(np.linalg.norm(np.hstack(tensor), 2))


def test_one_unit_past_the_range_of_factorials():
    tails = Concentration(Scalar(scale=Fraction(1, 16)), [1] + [0] * 100)
    top = math.factorial(200) / 16**200
    assert tails.derivative(200) == approx(top, rel=1e-12)
    assert tails.derivative(198) == approx(top / 2, rel=1e-12)
    assert tails.eta(2 * top) == approx((2**0.01,) * 2, rel=1e-12)
    with pytest.raises(ValueError, match="no float can hold"):
        Concentration(Scalar(), [1] + [0] * 100).derivative(200)


def test_variance_under_other_laws():
    assert squared_distance_variance(Scalar("rademacher"), [1, 2]) == 16  # the square is 1 or 9
    assert squared_distance_variance(Scalar("uniform"), [1, 0]) == 4 / 45


@pytest.mark.parametrize(("series", "mean"), [([0, 0, 2], 4000), ([0, 0], 0)])
def test_a_shared_past_leaves_nothing_random(series, mean):
    tails = Concentration(IID(1000), series)
    assert (tails.degree, tails.derivative(0), tails.eta(1)) == (0, mean, (math.inf, math.inf))
    assert squared_distance_variance(IID(1000), series) == 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Concentration(IID(33), [1, 1]), "limit is 1,048,576"),
        (lambda: Concentration(Scalar("uniform"), [1, 1]), "Gaussian"),
        (lambda: Concentration("iid", [1, 1]), "ensemble"),
        (lambda: Concentration(IID(2), [1, 1]).eta(0), "t=0"),
        (lambda: Concentration(IID(2), [1, 1]).norm([2, 1]), "blocks"),
        (lambda: Concentration(IID(2), [1, 1]).derivative(3), "order=3"),
        (lambda: squared_distance_variance(IID(5), np.ones(10)), "sample_squared_distance"),
        (lambda: squared_distance_variance(IID(5), [1, np.nan]), "x"),
        (lambda: variance_polynomial("goe", [1, 1]), "topology"),
        (lambda: partition_norm(np.eye(2), [[0], [0]]), "blocks"),
        (lambda: partition_norm(np.eye(2), [0, 1]), "blocks"),
        (lambda: partition_norm([np.inf], [[0]]), "finite"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(ValueError, match=words):
        call()
