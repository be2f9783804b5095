import json
from pathlib import Path

from echolet.search import Choice, read_space
from echolet.search.space_files import space_text

TUNE = ("tune", "sales.csv", "--horizon", 3, "--units", 10, "--instances", 1, "--workers", 1, "--out", "run")
GUIDED = (*TUNE, "--method", "guided", "--trials-per-stage", 6)


def test_stop_edit_and_go_on(command, sales):
    sales.to_csv("sales.csv")
    stopped, file = command(*GUIDED, "--stop-after", "A"), Path("run/proposal.toml")
    assert stopped.status == 0, stopped.err
    assert "Stage A" in stopped.out
    assert "proposal.toml" in stopped.out + stopped.err
    proposal = read_space(file)

    file.write_text("leak_rate = [")
    broken = command(*GUIDED)
    assert (broken.status, file.exists()) == (1, True)
    assert "proposal.toml" in broken.err

    file.write_text(space_text(proposal | {"leak_rate": Choice([0.25])}))
    assert "You changed leak_rate" in command(*GUIDED).out
    assert json.loads(Path("run/summary.json").read_text())["best_params"]["leak_rate"] == 0.25
    assert not file.exists()


def test_add_trials_and_branch(command, sales):
    sales.to_csv("sales.csv")
    command(*GUIDED, "--stop-after", "A")
    assert "search wide (9 trials)" in command(*GUIDED, "--stop-after", "A", "--more-trials", 3).out
    Path("change.toml").write_text("leak_rate = 0.25")
    assert "You changed leak_rate" in command(*GUIDED, "--back-to", "A", "--proposal", "change.toml").out
    assert json.loads(Path("run/summary.json").read_text())["best_params"]["leak_rate"] == 0.25
