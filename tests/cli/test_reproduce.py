import re
from pathlib import Path

import pytest

import echolet as el
from echolet.papers.search import PAPER, Reproduction


def test_search(command):
    small = ("--trials-per-stage", 8, "--sizes", "10,12", "--repeats", 1, "--workers", 1)
    ran = command("reproduce", "search", *small, "--out", "paper")
    assert ran.status == 0, ran.err
    assert all(words in ran.out for words in ("0.00978", "orders of magnitude", "Claim 1", "Claim 2", "Claim 3"))
    for task in ("lorenz", "mackey-glass"):
        result = el.load_run(f"paper/{task}")
        assert (result.setup.search_rows, result.comparison.rows, result.setup.instances) == (6000, 2000, 5)
        assert f"{result.comparison.fresh_losses.mean():.3g}" in ran.out
    assert all(Path(f"paper/figure-{number}.png").read_bytes().startswith(b"\x89PNG") for number in (5, 6))
    figures = Reproduction({task: el.load_run(f"paper/{task.lower()}") for task in PAPER}, None, None).figures()
    titles = {number: re.findall(r"nrmse by (\w+)", chart.to_json(validate=False)) for number, chart in figures.items()}
    assert set(titles[5]) == {"input_scaling", "ridge"}
    assert set(titles[6]) == {"spectral_radius", "leak_rate", "ridge", "connectivity", "input_connectivity"}


@pytest.mark.parametrize("words", [("--sizes", "many"), ("--sizes", "0"), ("--repeats", 0)])
def test_bad_options(command, words):
    ran = command("reproduce", "search", *words)
    assert ran.status == 1
    assert words[0].strip("-") in ran.err
