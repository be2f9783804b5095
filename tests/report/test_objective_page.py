"""The report and the charts of a search of any objective."""

import html
import re

import numpy as np
import pytest
from runs import texts

import echolet as el
from echolet import report
from echolet.search import LogUniform, Study, Uniform

SPACE = {"x": Uniform(0, 1), "gain": LogUniform(0.01, 10)}


def objective(params, seed):
    return {"loss": (params["x"] - 0.9) ** 2 + np.log10(params["gain"]) ** 2 / 50, "energy": params["x"], "lag": 1.0}


def words(result, folder):
    source = result.report(folder / "page.html").read_text("utf-8")
    return html.unescape(re.sub(r"<(script|style).*?</\1>|<[^>]+>", " ", source, flags=re.DOTALL))


@pytest.fixture(scope="module")
def traded():
    return el.minimize(objective, SPACE, trials=24, front="energy", limits={"energy": 0.7}, progress=False)


def test_the_page_speaks_of_an_objective(traded, tmp_path):
    text = words(traded, tmp_path)
    assert not re.findall(r"\b(?:reservoirs?|rows|test|validation|screened|nan|None)\b", text, re.IGNORECASE)
    for phrase in "Gaussian process models", "from a model of the loss", "Loss against energy", "Loss against lag":
        assert phrase in text


def test_the_front_and_the_best_so_far_keep_the_limit(traded):
    kept = traded.trials.query("energy <= 0.7")
    beaten = [((kept.loss < row.loss) & (kept.energy <= row.energy)).any() for row in kept.itertuples()]
    front = kept[~np.array(beaten)].sort_values("loss")
    drawn = [line.get_xydata().tolist() for line in report.front_chart(traded).axes[0].lines]
    assert front[["energy", "loss"]].to_numpy().tolist() in drawn
    assert report.progress_chart(traded).axes[0].lines[-1].get_ydata()[-1] == kept.loss.min()
    assert "energy by x" in texts(report.dependence_plot(traded, loss="energy", score="lag", colour="loss"))
    with pytest.raises(ValueError, match="Did you mean 'energy'"):
        report.front_chart(traded, "enrgy")


def test_a_stage_that_was_left_is_not_under_way(tmp_path):
    options = {"method": "guided", "trials_per_stage": 20, "path": tmp_path / "run", "stop_after": "B"}
    el.minimize(objective, SPACE, progress=False, **options)
    result = el.minimize(objective, SPACE, back_to="B", proposal={"z": Uniform(0, 1)}, progress=False, **options)
    text = words(result, tmp_path)
    assert "Stage B, left at trial" in text
    assert "under way" not in text
    assert "loss by z" in texts(report.dependence_plot(result, parameters=["x", "z"]))


def test_trials_without_a_result_are_counted(tmp_path):
    study = Study(SPACE, path=tmp_path / "run")
    study.ask()
    assert "1 without a result yet" in words(el.load_run(tmp_path / "run"), tmp_path)
