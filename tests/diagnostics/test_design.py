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
    weights = advice.reservoir().fit([0.0]).weights_
    assert weights.shape == (advice.iid.units,) * 2
    assert weights.std() * np.sqrt(advice.iid.units) == pytest.approx(advice.iid.scale, rel=0.05)
    assert not advice.iid.stable
    assert "unstable on longer input" in " ".join(str(advice).split())
    radii = [advice.reservoir(stable=True, random_state=s).fit([0.0]).effective_spectral_radius_ for s in range(50)]
    assert np.mean(np.array(radii) < 1) >= 0.98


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
