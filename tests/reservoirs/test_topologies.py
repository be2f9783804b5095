"""The structured topologies against their definitions, and the user's own matrices."""

import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from echolet import Reservoir
from echolet.reservoirs.parameters import resolve, searchable
from echolet.reservoirs.topologies import TOPOLOGIES

U = np.random.default_rng(0).uniform(-1, 1, (40, 2))
W, FEED, BIAS = (np.random.default_rng(1).normal(0, 0.3, shape) for shape in [(7, 7), (7, 2), (7,)])


def matrix(units, topology, **params):
    return twins.dense(Reservoir(units, topology=topology, **params).fit(U).weights_)


@pytest.mark.parametrize("units", [1, 2, 3, 24, 45])
@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_each_has_the_radius_asked_for_and_matches_the_twin(topology, units):
    reservoir = Reservoir(units, topology=topology, spectral_radius=0.7, input_connectivity=0.3).fit(U)
    acyclic = topology == "delay_line" or (topology, units) == ("delay_line_feedback", 1)
    assert np.abs(np.linalg.eigvals(twins.dense(reservoir.weights_))).max() == pytest.approx(0 if acyclic else 0.7)
    assert_allclose(reservoir.transform(U), twins.states(reservoir, U), rtol=0, atol=1e-12)


def test_a_ring_and_a_delay_line_have_the_radius_as_their_link_weight():
    assert_array_equal(matrix(30, "ring", spectral_radius=0.8), 0.8 * np.roll(np.eye(30), 1, axis=0))
    assert_array_equal(matrix(30, "delay_line", spectral_radius=0.8), 0.8 * np.eye(30, k=-1))


@pytest.mark.parametrize(("units", "side"), [(30, 0.5), (2000, 0.05), (400, 3.0)])
def test_a_delay_line_with_feedback_links_follows_the_closed_form(units, side):
    reservoir = Reservoir(units, topology="delay_line_feedback", side_weight=side, leak_rate=0.5).fit(U)
    forward = 0.9 / (2 * np.sqrt(side) * np.cos(np.pi / (units + 1)))
    assert reservoir.weights_.nnz == 2 * (units - 1)
    assert_allclose(reservoir.weights_.diagonal(-1), forward, rtol=1e-12)
    assert_allclose(reservoir.weights_.diagonal(1), side * forward, rtol=1e-12)
    assert reservoir.effective_spectral_radius_ == pytest.approx(0.95, rel=1e-12)


@pytest.mark.parametrize(("units", "pairs"), [(9, [(0, 3), (3, 6), (6, 0)]), (11, [(0, 3), (3, 6), (6, 9)])])
def test_jumps_go_both_ways_and_close_only_if_they_divide_the_ring(units, pairs):
    expected = np.roll(np.eye(units), 1, axis=0)
    for a, b in pairs:
        expected[a, b] = expected[b, a] = 0.25
    assert_array_equal(matrix(units, "cycle_jumps", jump=3, side_weight=0.25, entry_deviation=1.0), expected)


def test_an_orthogonal_reservoir_shrinks_every_direction_alike():
    weights = matrix(40, "orthogonal")
    assert_allclose(weights @ weights.T, 0.81 * np.eye(40), atol=1e-14)


@pytest.mark.parametrize("rewiring", [0.0, 0.2, 1.0])
def test_a_small_world_rewires_its_share_of_links(rewiring):
    rows, columns = np.nonzero(matrix(200, "small_world", rewiring=rewiring, connectivity=0.03))
    distance = np.minimum((rows - columns) % 200, (columns - rows) % 200)
    assert (np.bincount(rows) == 6).all()
    assert distance.min() >= 1
    assert np.mean(distance > 3) == pytest.approx(rewiring, abs=0.03 * (0 < rewiring < 1))


@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist, sparse.coo_matrix, sparse.csr_array])
def test_given_matrices_are_used_as_they_are(kind):
    reservoir = Reservoir(weights=kind(W), input_weights=kind(FEED), bias=kind(BIAS), leak_rate=0.4).fit(U)
    x = np.zeros(7)
    for row in U:
        x = 0.6 * x + 0.4 * np.tanh(W @ x + FEED @ row + BIAS)
    assert_allclose(reservoir.transform(U)[-1], x, rtol=0, atol=1e-14)
    assert_array_equal(reservoir.weights_.toarray(), W)
    assert searchable(reservoir) == ("leak_rate",)


def test_a_matrix_as_the_topology_is_scaled_and_copied():
    own = sparse.csr_array(W)
    reservoir = Reservoir(topology=own, spectral_radius=0.5, layers=2).fit(U)
    own.data[:] = 0
    assert_allclose(reservoir.weights_.toarray(), np.kron(np.eye(2), W) * 0.5 / np.abs(np.linalg.eigvals(W)).max())
    assert "spectral_radius" in searchable(reservoir)
    assert "units" not in searchable(reservoir)


def test_only_equal_matrices_share_a_batch():
    blueprints = [resolve(Reservoir(weights=each), 2)[0] for each in (W, sparse.csr_array(W), W.T)]
    assert [blueprints.count(each) for each in blueprints] == [2, 2, 1]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"weights": FEED}, r"weights has the shape \(7, 2\). It must be square"),
        ({"weights": W * np.nan}, "NaN"),
        ({"weights": W * 1j}, "real numbers"),
        ({"topology": [[1, 2], [3]]}, "topology must be an array of real numbers"),
        ({"weights": W, "units": 8}, "units=8 does not match"),
        ({"weights": W, "spectral_radius": 0.5}, "spectral_radius cannot be set.*pass it as topology"),
        ({"weights": W, "layers": 2}, "layers cannot be set"),
        ({"weights": W, "input_weights": FEED.T}, r"\(2, 7\).*need \(7, 2\)"),
        ({"weights": W, "input_weights": FEED, "input_scaling": [1, 2]}, "input_scaling cannot be set"),
        ({"bias": BIAS}, r"\(7,\).*need \(100,\)"),
        ({"topology": "ring", "connectivity": 0.5}, "'ring' has its own links"),
        ({"topology": "cycle_jumps", "jump": 51}, "jump=51.*from 2 to 50"),
        ({"side_weight": 0}, "side_weight=0"),
        ({"rewiring": 2}, "rewiring=2"),
    ],
)
def test_impossible_settings_are_refused_by_name(params, message):
    with pytest.raises(ValueError, match=message):
        Reservoir(**params).fit(U)
