import math

import numpy as np
import pytest

from echolet.theory.ensembles import Scalar
from echolet.theory.probability import admissible_constant, guaranteed_scale, root_bound, separation_probability

# series, margin, beta, least K, (bound, truth) at scale 1, and (failure probability, scale, truth) of Example 4
CASES = [
    ([2, -1, 3, -5], 0.5, 2.714417616594907, 1.401019665327694, (0.005078068235942396, 0.9747941047865487),
     (0.05, 44.68479202029591, 0.9989351833340823)),
    ([1, 0, -1], 0.1, 2, 1.048808848170152, (0.03593893057402256, 0.9514843931570515),
     (0.01, 167.3612956883025, 0.999522666178187)),
    ([0.5, -3, 1, 2, 1], 1, 12, 6, (3.552964224155358e-33, 0.7053330907588977),
     (0.5, 17.79122662206722, 0.977839480222791)),
]  # fmt: skip
DRAWS = {
    "gaussian": lambda rng, n: rng.normal(size=n),
    "rademacher": lambda rng, n: rng.choice([-1.0, 1.0], n),
    "uniform": lambda rng, n: rng.uniform(-1, 1, n),
    "semicircle": lambda rng, n: 2 * np.sqrt(rng.random(n)) * np.cos(np.pi * rng.random(n)),  # a point in a disc
}


@pytest.mark.parametrize(("series", "margin", "beta", "constant", "standard", "example"), CASES)
def test_reference_values(series, margin, beta, constant, standard, example):
    failure, scale, truth = example
    plain = separation_probability(Scalar("gaussian", scale=1), series, margin=margin)
    scaled = separation_probability(Scalar("gaussian", scale=scale), series, margin=margin)
    found = (
        root_bound(series),
        admissible_constant(series, margin=margin),
        guaranteed_scale(series, margin=margin, confidence=1 - failure),
        guaranteed_scale(series, margin=margin, confidence=1, law="rademacher"),
        *(plain.lower_bound, plain.exact, scaled.lower_bound, scaled.exact),
    )
    assert found == pytest.approx((beta, constant, scale, 2 * constant, *standard, 1 - failure, truth), 1e-11, 0)


@pytest.mark.parametrize("law", DRAWS)
@pytest.mark.parametrize("length", [2, 3, 6, 31])
def test_the_exact_chance_is_the_frequency_and_the_guarantee_holds(law, length):
    rng = np.random.default_rng(length)
    first, second = rng.normal(size=(2, length))
    chance = separation_probability(Scalar(law, scale=0.9), first, second, margin=0.8)
    frequency = np.mean(np.abs(np.polyval(first - second, 0.9 * DRAWS[law](rng, 100_000))) >= 0.8)
    assert chance.exact == pytest.approx(frequency, abs=4 * 0.5 / math.sqrt(100_000))
    assert chance.lower_bound <= chance.exact
    assert np.abs(np.roots(first - second)).max() < root_bound(first, second)
    scale = guaranteed_scale(first, second, margin=0.8, confidence=0.9, law=law)
    sure = separation_probability(Scalar(law, scale=scale), first, second, margin=0.8)
    assert sure.lower_bound == pytest.approx(1 if law == "rademacher" else 0.9)
    assert sure.exact >= sure.lower_bound


def test_a_double_root_flips_no_sign_and_a_small_chance_keeps_its_digits():
    unit = Scalar("gaussian", scale=1)
    assert separation_probability(unit, [1, -2, 2], margin=1).exact == 1  # (w - 1)**2 + 1 touches the margin
    assert separation_probability(unit, [1, 0], margin=20).exact == pytest.approx(math.erfc(20 / 2**0.5), 1e-10, 0)


def test_a_shared_past_lowers_the_degree():
    unit = Scalar("gaussian", scale=1)
    assert root_bound([7, 1, 0, -1], [7, 0, 0, 0]) == 2
    assert root_bound([3, 0, 0]) == 0
    for margin, expected in (1, 1), (2, 0):
        chance = separation_probability(unit, [5, 3], [5, 2], margin=margin)
        assert chance.exact == chance.lower_bound == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: root_bound([1, 2], [1, 2]), "do not differ"),
        (lambda: admissible_constant([1, 2], margin=0), "margin=0"),
        (lambda: guaranteed_scale([1, 2], margin=1, confidence=1), "out of reach"),
        (lambda: guaranteed_scale([0, 1], margin=2), "No scale"),
        (lambda: guaranteed_scale([1, 2], margin=1, law="normal"), "law='normal'"),
        (lambda: separation_probability("gaussian", [1, 2], margin=1), "must be a Scalar"),
        (lambda: separation_probability(Scalar("gaussian"), np.ones(500), margin=1), "limit is 201"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
