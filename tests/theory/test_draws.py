"""Orthogonal, ring and generated weights, and single draws, against plain NumPy."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from echolet.theory import IID, Generated, Orthogonal, Ring, moment_matrix, sample_dominance, sample_moment_matrix


def inner_products(weights, vector, max_lag):
    responses = np.array([np.linalg.matrix_power(weights, lag) @ vector for lag in range(max_lag + 1)])
    return responses @ responses.T


def haar(units, rng):
    left, _, right = np.linalg.svd(rng.normal(size=(units, units)))
    return left @ right


@pytest.mark.parametrize("units", [1, 2, 3, 9])
def test_orthogonal_moments_hold_at_any_size(units):
    rng, exact = np.random.default_rng(0), moment_matrix(Orthogonal(units, 0.9), 6).to_numpy()
    drawn = np.array([inner_products(0.9 * haar(units, rng), np.ones(units), 6) for _ in range(2000)])
    assert (np.abs(drawn.mean(axis=0) - exact) <= 4.5 * stats.sem(drawn) + 1e-9).all()
    for inputs in "ones", "sign":
        sampled = sample_moment_matrix(Orthogonal(units, 0.9), 6, input_distribution=inputs)
        assert (np.abs(sampled.mean - exact) <= 5 * sampled.error + 1e-9).all()


@pytest.mark.parametrize("leak", [1, 0.5])
def test_ring_moments_are_the_mean_over_all_signs(leak):
    step = (1 - leak) * np.eye(3) + leak * 0.8 * np.roll(np.eye(3), 1, axis=0)
    every = [inner_products(step, leak * np.array(signs), 7) for signs in itertools.product([-1, 1], repeat=3)]
    exact = moment_matrix(Ring(3, 0.8), 7, input_distribution="sign", leak_rate=leak).to_numpy()
    assert_allclose(exact, np.mean(every, axis=0), atol=1e-12)
    assert_allclose(moment_matrix(Ring(3, 0.8), 7, leak_rate=leak).to_numpy(), every[-1])
    sampled = sample_moment_matrix(Ring(3, 0.8), 7, input_distribution="sign", leak_rate=leak)
    assert (np.abs(sampled.mean - exact) <= 5 * sampled.error + 1e-9).all()


@pytest.mark.parametrize(
    ("ensemble", "draw"),
    [
        (IID(20), lambda rng: rng.normal(size=(20, 20)) / np.sqrt(20)),
        (Orthogonal(20), lambda rng: haar(20, rng)),
        (Orthogonal(4), lambda rng: haar(4, rng)),
        (Generated(lambda units, rng: 7 * haar(units, rng), 20, 0.9), lambda rng: 0.9 * haar(20, rng)),
    ],
)
def test_single_draws_have_the_law_of_whole_matrices(ensemble, draw):
    rng = np.random.default_rng(1)
    spectra = np.linalg.eigvalsh([inner_products(draw(rng), np.ones(ensemble.units), 5) for _ in range(600)])
    found = sample_dominance(ensemble, 5, samples=600)
    assert stats.ks_2samp(found.values, spectra[:, -1] / spectra.sum(axis=1)).pvalue > 0.001


def test_a_generator_keeps_its_odd_moments_and_may_have_no_cycle():
    line = Generated(lambda units, rng: 3 * np.eye(units, k=-1), 5, 0.5)
    expected = inner_products(0.5 * np.eye(5, k=-1), np.ones(5), 3)
    assert_allclose(sample_moment_matrix(line, 3, samples=100).mean, expected)


def test_a_generator_that_cannot_be_judged_is_refused():
    with pytest.raises(ValueError, match="no exact moments"):
        moment_matrix(Generated(haar, 5), 3)
    with pytest.raises(ValueError, match=r"shape \(5,\)"):
        sample_dominance(Generated(lambda units, rng: np.ones(units), 5), 3)
    with pytest.raises(ValueError, match="finite real"):
        sample_dominance(Generated(lambda units, rng: np.full((units, units), np.nan), 5), 3)
