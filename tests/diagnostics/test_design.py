import importlib
import json
from pathlib import Path

import numpy as np
import pytest

from echolet.diagnostics import design
from echolet.theory import IID, Symmetric, moment_matrix


@pytest.mark.parametrize(("lags", "tolerance"), [(2, 0.1), (5, 0.2)])
def test_no_smaller_size_reaches_the_tolerance(lags, tolerance):
    advice, bar = design(lags, tolerance=tolerance), (1 + tolerance) / (lags + 1)
    best, rival = advice.iid, advice.symmetric
    assert moment_matrix(IID(best.units, best.scale), lags).dominance == best.dominance <= bar
    assert moment_matrix(Symmetric(rival.units, rival.scale), lags).dominance == rival.dominance > bar
    scales = best.scale * np.linspace(0.9, 1.1, 81)
    assert min(moment_matrix(IID(best.units - 1, scale), lags).dominance for scale in scales) > bar


def test_the_advice_builds_its_reservoir_and_a_stable_one():
    advice = design(6)
    weights = advice.reservoir(topology="iid").fit([0.0]).weights_
    assert weights.shape == (advice.iid.units,) * 2
    assert weights.std() * np.sqrt(advice.iid.units) == pytest.approx(advice.iid.scale, rel=0.05)
    assert not advice.iid.stable
    assert "unstable on longer input" in " ".join(str(advice).split())
    for topology in None, "iid":
        stable = [advice.reservoir(stable=True, topology=topology, random_state=seed) for seed in range(50)]
        assert np.mean([each.fit([0.0]).effective_spectral_radius_ < 1 for each in stable]) >= 0.98


@pytest.mark.filterwarnings("ignore::echolet.theory.HeavyTailWarning")
def test_sampled_advice_is_near_the_exact_one(monkeypatch):
    exact = design(5, tolerance=0.2)
    monkeypatch.setattr(importlib.import_module("echolet.diagnostics.design"), "_EXACT_LAGS", 4)
    sampled = design(5, tolerance=0.2)
    assert sampled.iid.units == pytest.approx(exact.iid.units, rel=0.25)
    assert "dominance" in sampled.iid.errors


def test_commands(command):
    assert json.loads(command("design", "--lags", 3, "--json").out)["iid"]["units"] == design(3).iid.units
    spectrum = json.loads(command("separation", "--weights", "rademacher", "--lags", 4, "--json").out)
    assert spectrum["eigenvalues"] == [0, 0, 0, 2, 3]
    sweep = json.loads(command("separation", "--units", "5,50", "--json", "--chart", "a.svg").out)
    assert [row["dominance"] for row in sweep["rows"]] == [moment_matrix(IID(n), 10).dominance for n in (5, 50)]
    assert "Dominance ratio" in Path("a.svg").read_text()
    refused = command("separation", "--lags", 40)
    assert (refused.status, "--samples" in refused.err) == (1, True)


def drawn_dominances(advice, topology, count=60):
    """Of reservoirs that the advice builds, from their responses to an impulse."""
    impulse = np.eye(advice.lags + 1)[0]
    built = (advice.reservoir(topology=topology, random_state=seed).fit(impulse) for seed in range(count))
    squares = np.array([np.linalg.svd(each.transform(impulse), compute_uv=False) ** 2 for each in built])
    return squares[:, 0] / squares.sum(axis=1)


@pytest.mark.filterwarnings("ignore::echolet.theory.HeavyTailWarning")
def test_the_advice_for_a_fixed_size_rests_on_single_draws():
    advice = design(19, units=200)
    assert {option.units for option in advice.options.values()} == {200}
    assert (advice.iid.dominance, advice.iid.draw_median) == pytest.approx((0.08, 0.15), abs=0.015)
    assert (advice.orthogonal.draw_median, advice.ring.draw_median) == pytest.approx((0.08, 0.08), abs=0.007)
    assert advice.topology in ("ring", "orthogonal")
    for name in "ring", "orthogonal", "iid":
        option, values = advice.options[name], drawn_dominances(advice, name)
        assert np.median(values) == pytest.approx(option.draw_median, rel=0.12)
        assert np.mean((option.draw_low < values) & (values < option.draw_high)) > 0.75


def test_a_typical_draw_is_even_at_the_size_that_is_named():
    advice = design(3, tolerance=0.3)
    larger = design(3, units=advice.even_units)
    assert np.median(drawn_dominances(larger, "orthogonal")) == pytest.approx(1.3 / 4, rel=0.05)


@pytest.mark.filterwarnings("ignore::echolet.theory.HeavyTailWarning")
def test_a_generator_is_judged_as_a_reservoir_builds_it():
    def triangular(units, rng):
        return np.triu(rng.normal(size=(units, units)))

    advice = design(4, units=30, topology=triangular)
    assert np.median(drawn_dominances(advice, triangular)) == pytest.approx(advice.generated.draw_median, rel=0.15)
    assert json.loads(advice.to_json())["generated"]["units"] == 30


def test_commands_take_a_size_and_a_generator(command):
    Path("mine.py").write_text("import numpy as np\ndef cycle(units, rng): return np.roll(np.eye(units), 1, axis=0)")
    advice = json.loads(command("design", "--lags", 3, "--units", 30, "--generator", "mine.py:cycle", "--json").out)
    assert advice["generated"]["draw_median"] == pytest.approx(advice["ring"]["draw_median"], rel=0.05)
    arguments = "separation", "--units", 30, "--lags", 3, "--draws", 200, "--input-distribution", "sign", "--json"
    (ring,) = json.loads(command(*arguments, "--weights", "ring").out)["rows"]
    (own,) = json.loads(command(*arguments, "--generator", "mine.py:cycle").out)["rows"]
    assert (ring["dominance"], ring["draw_median"]) == (0.25, pytest.approx(own["draw_median"]))
    assert "no function 'other'" in command("separation", "--generator", "mine.py:other").err
