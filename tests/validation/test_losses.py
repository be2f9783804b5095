"""Losses against closed forms, column by column."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

from echolet.validation.losses import Loss, Spread, Tally

# Errors 1, 0, -2, 0 on a truth of range 6 and variance 5.
TRUTH, PREDICTED = np.array([[1.0], [3], [5], [7]]), np.array([[2.0], [3], [3], [7]])
EXPECTED = {
    "mse": 5 / 4,
    "rmse": 5**0.5 / 2,
    "nmse": 1 / 4,
    "nrmse": 5**0.5 / 12,
    "mae": 3 / 4,
    "nmae": 1 / 8,
    "smape": (200 / 3 + 50) / 4,
}


def worst(truth, predicted):
    return np.abs(predicted - truth).max()


@pytest.mark.parametrize("name", EXPECTED)
def test_each_loss_has_its_closed_form(name):
    assert Loss.of(name.upper()).score(TRUTH, PREDICTED) == pytest.approx((EXPECTED[name], 0.75))


@pytest.mark.parametrize("name", EXPECTED)
def test_unknown_truth_is_left_out(name):
    truth, predicted = np.full((6, 3), np.nan), np.full((6, 3), 1e9)
    truth[:4, :1], truth[2:, 1:2], predicted[:4, :1], predicted[2:, 1:2] = TRUTH, TRUTH, PREDICTED, PREDICTED
    assert Loss.of(name).score(truth, predicted) == pytest.approx((EXPECTED[name], 0.75))


def test_predicting_the_means_of_columns_of_very_different_size_scores_zero():
    truth = np.random.default_rng(0).normal([0, 1e6], [1e-3, 1e3], (500, 2))
    predicted = np.tile(truth.mean(axis=0), (500, 1))
    assert r2_score(truth.ravel(), predicted.ravel()) > 0.99999
    assert Loss.of("nmse").score(truth, predicted) == pytest.approx((1, 0), abs=1e-9)
    assert Loss.of("nrmse").score(truth, predicted)[0] == pytest.approx(np.mean(truth.std(0) / np.ptp(truth, axis=0)))


@pytest.mark.parametrize("name", ["nrmse", "nmse", "nmae"])
@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (1e-9, 0), (1, 1e12)])
def test_normalised_losses_ignore_the_units(name, scale, shift):
    scores = Loss.of(name).score(TRUTH * scale + shift, PREDICTED * scale + shift)
    assert scores == pytest.approx((EXPECTED[name], 0.75), rel=1e-12)


def test_a_constant_truth_is_hit_or_missed():
    truth = np.full((7, 1), 0.1)
    assert Loss.of("nrmse").score(truth, truth) == (0, 1)
    assert Loss.of("nrmse").score(truth, truth + 2) == pytest.approx((2, 0))
    assert Loss.of("smape").score(0 * truth, 0 * truth) == (0, 1)


@pytest.mark.parametrize("loss", [*EXPECTED, worst])
def test_blocks_add_up_and_a_set_that_overflowed_harms_no_other(loss):
    rng, loss = np.random.default_rng(0), Loss.of(loss)
    truth = rng.normal(size=(50, 3))
    sets = truth + rng.normal(size=(4, 50, 3))
    sets[2, 5, 0], sets[3, 40, 1] = np.nan, np.inf
    tally = Tally(loss, Spread.of(truth))
    with np.errstate(invalid="ignore"):
        for rows in (slice(17), slice(17, None)):
            tally.add(truth[rows], sets[:, rows])
    losses, r2 = tally.result()
    assert_allclose(losses, [*(loss.score(truth, each)[0] for each in sets[:2]), np.inf, np.inf])
    assert_allclose(r2, [*(r2_score(truth, each) for each in sets[:2]), -np.inf, -np.inf])


def test_a_function_is_a_loss_and_sees_only_complete_rows():
    loss = Loss.of(worst)
    assert loss.name == "worst"
    assert loss.score(np.vstack([TRUTH, [np.nan]]), np.vstack([PREDICTED, [99]])) == pytest.approx((2, 0.75))


def test_a_misspelt_loss_gets_its_near_match():
    with pytest.raises(ValueError, match=r"'smap'.*Did you mean 'smape'"):
        Loss.of("smap")
