import itertools
import warnings

import numpy as np
import pytest

from echolet.theory import IID, Scalar, Symmetric, moment_matrix
from echolet.theory.sampling import HeavyTailWarning, sample_moment_matrix, sample_squared_distance

careless = pytest.mark.filterwarnings("ignore::echolet.theory.sampling.HeavyTailWarning")


@careless
@pytest.mark.parametrize(
    ("ensemble", "max_lag"),
    [
        (IID(units=50), 6),
        (IID(units=10**9, scale=0.9), 8),
        (IID(units=2), 3),  # fewer units than lags
        (Symmetric(units=20, scale=0.7), 4),
        *[(Scalar(law, scale=0.8), 2) for law in ("gaussian", "rademacher", "uniform", "semicircle")],
    ],
    ids=repr,
)
def test_samples_agree_with_the_exact_matrix(ensemble, max_lag):
    exact, sampled = moment_matrix(ensemble, max_lag), sample_moment_matrix(ensemble, max_lag, samples=10_000)
    assert (np.abs(sampled.mean - exact.to_numpy()) <= 4 * sampled.error + 1e-12 * exact.to_numpy().max()).all()
    for name in "min_eigenvalue", "max_eigenvalue", "dominance":
        value, error = getattr(sampled, name)
        assert abs(value - float(getattr(exact, name))) <= 4 * error + 1e-12
    series = np.cos(np.arange(max_lag + 1))
    mean, error = sample_squared_distance(ensemble, series + 1, np.ones(max_lag + 1), samples=10_000).mean
    assert abs(mean - series[::-1] @ exact.to_numpy() @ series[::-1]) <= 4 * error


@careless
@pytest.mark.parametrize("kind", [IID, Symmetric])
def test_sign_entries_against_every_matrix(kind):
    signs = np.array(list(itertools.product([-1, 1], repeat=9))).reshape(-1, 3, 3)
    weights = signs[(signs == signs.mT).all(axis=(1, 2))] if kind is Symmetric else signs
    vectors = np.stack([np.linalg.matrix_power(weights, lag).sum(axis=2) for lag in range(4)], axis=1)
    sampled = sample_moment_matrix(kind(units=3, exponent=0), 3, entries="rademacher", samples=20_000)
    assert (np.abs(sampled.mean - (vectors @ vectors.mT).mean(axis=0)) <= 4 * sampled.error + 1e-12).all()


@pytest.mark.parametrize("entries", ["gaussian", "rademacher", "uniform", "semicircle"])
def test_every_entry_law_has_the_variance_of_the_ensemble(entries):
    mean, error = sample_squared_distance(IID(units=12, scale=2), [1, 0], entries=entries, samples=4000).mean
    assert abs(mean - 48) < 4 * error < 2


@pytest.mark.parametrize(
    ("kind", "variance"), [(IID, 4 * 100 + 2 * 1000), (Symmetric, 4 * 10 * 19 + 2 * (1000 + 100 - 10))]
)
def test_the_spread_of_one_step_has_its_closed_form(kind, variance):
    deviation, error = sample_squared_distance(kind(units=10, exponent=0), [1, 1], samples=20_000).deviation
    assert abs(deviation - variance**0.5) < 4 * error < 0.05 * deviation


def test_standard_errors_match_the_spread_between_seeds():
    runs = [sample_moment_matrix(IID(units=200, scale=1.2), 4, samples=230, random_state=seed) for seed in range(80)]
    for values, errors in (
        zip(*[run.dominance for run in runs], strict=True),
        zip(*[run.min_eigenvalue for run in runs], strict=True),
        zip(*[(run.mean[4, 2], run.error[4, 2]) for run in runs], strict=True),
    ):
        assert np.mean(errors) == pytest.approx(np.std(values), rel=0.25)


def test_heavy_tails_warn_and_light_ones_do_not():
    with pytest.warns(HeavyTailWarning, match="too low"):
        assert sample_moment_matrix(IID(units=10), 12).heavy_tailed
    with pytest.warns(HeavyTailWarning):
        assert sample_squared_distance(Scalar("gaussian"), np.ones(8)).heavy_tailed
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert not sample_moment_matrix(IID(units=10_000), 60, samples=200).heavy_tailed
        assert sample_squared_distance(IID(units=5), [1, 2], [1, 2]).mean == (0, 0)


@careless
def test_small_reservoirs_at_long_lags_fall_short_and_always_warn():
    runs = [sample_squared_distance(IID(units=10), np.eye(13)[0], random_state=seed) for seed in range(40)]
    assert np.median([run.mean.value for run in runs]) < 0.5 * IID(units=10).entry(12, 12)
    assert all(run.heavy_tailed for run in runs)


@careless
def test_an_eigenvalue_lost_to_rounding_says_so():
    value, error = sample_moment_matrix(Symmetric(units=100, scale=0.2), 30, samples=100).min_eigenvalue
    assert error > value >= 0


def test_the_seed_fixes_the_draws():
    first, again, other = (sample_squared_distance(IID(units=90), [1, 2], random_state=s).values for s in (3, 3, 4))
    assert len(first) == 1000
    assert (first == again).all()
    assert (first != other).all()


@pytest.mark.parametrize(
    ("ensemble", "max_lag", "options", "message"),
    [
        (IID(units=5), 501, {}, "max_lag=501"),
        (IID(units=5), 3, {"samples": 10}, "samples=10"),
        (IID(units=5), 3, {"entries": "sign"}, "entries='sign'"),
        (IID(units=5), 3, {"random_state": -1}, "random_state=-1"),
        (IID(units=5, scale=1e9), 100, {}, "overflow"),
        (Symmetric(units=10**6), 3, {}, "units=1000000"),
        (Symmetric(units=3000), 3, {}, "at most 419 samples"),
        (Scalar("gaussian"), 3, {"entries": "uniform"}, "For one unit"),
        ("iid", 3, {}, "ensemble='iid'"),
    ],
)
def test_refusals(ensemble, max_lag, options, message):
    with pytest.raises(ValueError, match=message):
        sample_moment_matrix(ensemble, max_lag, **options)
