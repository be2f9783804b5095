"""Both kinds of sums against scikit-learn and an SVD."""

import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from echolet.readouts import gram
from echolet.readouts.ridge import RIDGES, GramSums, OrthogonalSums

both_kinds = pytest.mark.parametrize("kind", [GramSums, OrthogonalSums])
TOLERANCE = 1e-3


def problem(steps=200, features=12, targets=2, noise=0.1):
    rng = np.random.default_rng(0)
    x = rng.normal(0.5, 1, (steps, features))
    return x, 3 + x @ rng.normal(size=(features, targets)) + noise * rng.normal(size=(steps, targets))


def summed(kind, x, y, blocks=1):
    sums = kind(np.zeros((1 + x.shape[1] + y.shape[1],) * 2, order="F"), y.shape[1])
    for rows in np.array_split(np.column_stack([np.ones(len(x)), x, y]), blocks):
        sums.add(rows)
    return sums


def solved(kind, x, y, ridge):
    return summed(kind, x, y).solve(np.array([ridge]), TOLERANCE)[0]


def reference(x, y, ridge):
    coef, intercept = twins.ridge(x, y, ridge)
    return np.column_stack([intercept, coef])


def test_the_twin_matches_scikit_learn():
    x, y = problem()
    for target in (y, y[:, 0]):
        (coef, intercept), model = twins.ridge(x, target, 2.0), Ridge(2.0).fit(x, target)
        assert_allclose(coef, model.coef_, rtol=1e-10, strict=True)
        assert_allclose(intercept, model.intercept_, rtol=1e-10)


@both_kinds
@pytest.mark.parametrize("shape", [(200, 1, 1), (200, 2, 5), (200, 40, 3), (200, 40, 20), (15, 40, 2), (400, 310, 1)])
def test_a_path_and_a_lone_ridge_match_scikit_learn(kind, shape):
    x, y = problem(*shape)
    ridges, sums = np.array([0.5, 10, 1e4]), summed(kind, x, y, blocks=3)
    for ridge, solution in zip(ridges, sums.solve(ridges, TOLERANCE), strict=True):
        model = Ridge(ridge).fit(x, y)
        expected = np.column_stack([model.intercept_, np.atleast_2d(model.coef_)])
        assert_allclose(solution, expected, rtol=0, atol=1e-9)
        assert_allclose(sums.solve(np.array([ridge]), TOLERANCE)[0], expected, rtol=0, atol=1e-9)


@both_kinds
def test_the_intercept_is_not_penalised(kind):
    x, y = problem()
    assert_allclose(solved(kind, x, y, 1e18)[:, 0], y.mean(axis=0), rtol=1e-12)
    change = solved(kind, x, y + 1e6, 50.0) - solved(kind, x, y, 50.0)
    assert_allclose(change[:, 0], 1e6, rtol=1e-12)
    assert_allclose(change[:, 1:], 0, atol=1e-7)


@both_kinds
def test_targets_of_very_different_size_are_each_solved_in_full(kind):
    x, y = problem()
    sizes = np.array([1e12, 1e-12])
    assert_allclose(solved(kind, x, y * sizes, 1.0) / sizes[:, None], reference(x, y, 1.0), rtol=1e-9)


@both_kinds
def test_ridge_zero_is_least_squares(kind):
    x, y = problem()
    expected = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x]), y)[0].T
    assert_allclose(solved(kind, x, y, 0.0), expected, rtol=1e-9)


@both_kinds
def test_no_features_leave_the_mean(kind):
    x, y = problem(features=0)
    assert_allclose(solved(kind, x, y, 1.0), y.mean(axis=0)[:, None], rtol=1e-13)


@both_kinds
def test_a_constant_column_gets_no_weight_and_a_constant_target_is_hit(kind):
    x, y = problem()
    x[:, 3], y[:, 1] = 2.0, 5.0
    solution = solved(kind, x, y, 1e-2)
    assert_allclose(solution[:, 4], 0, atol=1e-9)
    assert_allclose(solution[1], [5] + [0] * 12, atol=1e-9)


@both_kinds
def test_merged_sums_equal_the_whole_and_keep_their_parts(kind):
    x, y = problem()
    parts = [summed(kind, x[rows], y[rows]) for rows in (slice(90), slice(90, 93), slice(93, None))]
    assert_allclose(kind.merged(parts).solve(np.array([1.0]), TOLERANCE)[0], reference(x, y, 1.0), rtol=1e-9)
    assert_allclose(parts[0].solve(np.array([1.0]), TOLERANCE)[0], reference(x[:90], y[:90], 1.0), rtol=1e-9)


@both_kinds
@pytest.mark.parametrize("bad", [np.inf, np.nan])
def test_an_overflow_is_noticed(kind, bad):
    x, y = problem()
    assert summed(kind, x, y).is_finite()
    x[5, 2] = bad
    assert not summed(kind, x, y).is_finite()


def ill_conditioned():
    """Singular values from 1 to 1e-11, and a target that needs every direction alike."""
    rng = np.random.default_rng(0)
    raw = rng.normal(size=(300, 20))
    left, right = np.linalg.qr(raw - raw.mean(axis=0))[0], np.linalg.qr(rng.normal(size=(20, 20)))[0]
    return left * np.logspace(0, -11, 20) @ right, left.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("kind", "reached"), [(GramSums, 1e-12), (OrthogonalSums, 1e-28)])
def test_each_ridge_is_solved_accurately_or_declined(kind, reached):
    x, y = ill_conditioned()
    solutions = summed(kind, x, y).solve(RIDGES, TOLERANCE)
    answered = np.isfinite(solutions).all(axis=(1, 2))
    assert answered[reached <= RIDGES].all()
    for ridge, solution in zip(RIDGES[answered], solutions[answered], strict=True):
        expected = reference(x, y, ridge)
        assert np.linalg.norm(solution - expected) < TOLERANCE * np.linalg.norm(expected)


def test_the_orthogonal_solve_fits_where_the_gram_matrix_declines():
    x, y = ill_conditioned()
    assert np.isnan(solved(GramSums, x, y, 1e-28)).all()
    solution = solved(OrthogonalSums, x, y, 1e-28)
    assert_allclose(solution[:, 0] + x @ solution[:, 1:].T, y, atol=1e-4)


def test_ridge_zero_with_repeated_columns_still_predicts():
    x, y = problem(noise=0)
    x = np.hstack([x, x])
    solution = solved(OrthogonalSums, x, y, 0.0)
    assert_allclose(solution[:, 0] + x @ solution[:, 1:].T, y, atol=1e-10)


def test_errors_from_sums_equal_errors_from_predictions():
    x, y = problem()
    solutions = summed(GramSums, x[:120], y[:120]).solve(np.array([1.0, 100.0]), TOLERANCE)
    expected = [((s[:, 0] + x[120:] @ s[:, 1:].T - y[120:]) ** 2).sum(axis=0) for s in solutions]
    assert_allclose(summed(GramSums, x[120:], y[120:]).squared_errors(solutions), expected, rtol=1e-9)


def test_errors_lost_to_cancellation_are_declined():
    x, y = problem(noise=1e-9)
    assert np.isnan(summed(GramSums, x, y).squared_errors(reference(x, y, 0.0)[None])).all()


@pytest.mark.parametrize("by_tiles", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (5, 24), (128, 25), (300, 103), (129, 41), (7, 64)])
def test_both_gram_routines_add_the_product(monkeypatch, by_tiles, shape):
    monkeypatch.setattr(gram, "_BY_TILES", by_tiles)
    rows, matrix = np.random.default_rng(0).normal(size=shape), np.ones((shape[1],) * 2, order="F")
    gram.add_gram(rows, matrix)
    assert_allclose(np.tril(matrix), np.tril(1 + rows.T @ rows), rtol=0, atol=1e-11)
