import numpy as np
import pytest
from sklearn.linear_model import Ridge

from echolet.readouts.dual import DualRidge, solve_dual

rng = np.random.default_rng(0)
X, Y, WEIGHTS = rng.normal(3, 1, (12, 40)), rng.normal(5, 1, (12, 2)), rng.uniform(0.1, 3, 12)


@pytest.mark.parametrize("ridge", [1e-6, 1.0, 100.0])
def test_it_solves_and_leaves_out_as_scikit_learn_does(ridge):
    dual = DualRidge(X @ X.T, Y, WEIGHTS)
    (multipliers,), (intercept,) = dual.solve(np.array([ridge]))
    peer = Ridge(ridge).fit(X, Y, WEIGHTS)
    np.testing.assert_allclose(multipliers.T @ X, peer.coef_, atol=1e-9)
    np.testing.assert_allclose(intercept, peer.intercept_, atol=1e-8)
    once = solve_dual(X @ X.T, Y, WEIGHTS, ridge)
    np.testing.assert_allclose(np.vstack(once), np.vstack([multipliers, intercept]), atol=1e-8)
    others = ~np.eye(len(X), dtype=bool)
    refitted = [Ridge(ridge).fit(X[rest], Y[rest], WEIGHTS[rest]).predict(X[~rest])[0] for rest in others]
    np.testing.assert_allclose(dual.left_out(np.array([ridge]))[0], refitted, atol=1e-8)
