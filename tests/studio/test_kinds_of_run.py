"""Every job that the form offers, and steering the runs that the studio did not begin."""

import contextlib
import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import echolet as el
from echolet.cli import main
from echolet.data.reading.usual_job import usual_job
from echolet.report.what_if import known_future, what_if
from echolet.search import Choice, Integer, LogUniform, Normal, Study, Uniform
from echolet.search.retest import retested
from echolet.studio import jobs
from echolet.studio.proposals import rows_of, space_from

RNG = np.random.default_rng(0)
U = RNG.uniform(-1, 1, 240).round(3)
TABLE = pd.DataFrame(
    {
        "shop": np.repeat(["a", "b"], 120),
        "part": np.repeat(range(24), 10),
        "day": pd.date_range("2020-01-01", periods=240),
        "y": (5 + np.roll(U, 1) + RNG.normal(0, 0.1, 240)).round(3),
        "u": U,
        "kind": np.repeat(["up", "down"] * 12, 10),
        "y, net": (5 + U).round(3),
        "sky; now": np.repeat(["sun", "rain"] * 12, 10),
        "item": "tea",
        "step": range(1, 241),
    }
)


def shown(response, id):
    return html.unescape(re.sub("<.*?>", "", re.search(f'<pre id="{id}".*?>(.*?)</pre>', response.text, re.DOTALL)[1]))


@pytest.mark.parametrize(
    ("columns", "form"),
    [
        ("day|y|u", {"task": "regress", "role-1": "inputs"}),
        ("shop|day|y|u", {"id": "shop", "task": "simulate", "role-1": "future"}),
        ("day|y, net|sky; now", {"text": '"sky; now"', "role-1": "inputs", "horizon": "2"}),
        ("step|y", {"time": "step", "horizon": "2"}),
        ("shop|item|day|y", {"id": "shop; item", "horizon": "2"}),
        ("shop|day|y", {"id": "SHOP", "horizon": "2", "series": "each"}),
        ("part|u|kind", {"id": "part", "text": "kind", "task": "classify", "role-0": "inputs", "role-1": "target"}),
    ],
)
def test_the_command_and_the_python_that_are_shown_agree_and_their_run_opens(client, folder, columns, form):
    TABLE[columns.split("|")].to_csv("a.csv", index=False)
    quick = {"data": "a.csv", "units": 5, "trials": 2, "instances": 1, "method": "random", "name": "run"}
    response = client.get("/new", query_string=quick | form)
    with contextlib.suppress(SystemExit):
        main(shlex.split(shown(response, "command"))[1:])
    exec(shown(response, "python").replace("'run'", "'in-python'"), names := {})
    verdict = names["result"].verdict()
    if "series" not in form:
        assert names["result"].setup.identity == el.load_run("run").setup.identity
    assert html.unescape(client.get("/").text).count(verdict) == 2
    assert verdict in html.unescape(client.get("/report?run=run").text)
    for run in "run", "in-python":
        assert "Finished" in client.get(f"/run?run={run}").text
    for path in "/trials?", "/steer?", "/compare?run=in-python&":
        assert client.get(f"{path}run=run").status_code == 200


@pytest.mark.parametrize(
    ("form", "objection"),
    [
        ({"task": "classify", "role-0": "", "role-2": "target"}, "at least one column as a driver"),
        ({"task": "regress", "role-2": "inputs"}, "kind holds text"),
        ({"task": "forecast", "role-2": "target"}, "kind holds text"),
    ],
)
def test_roles_that_the_job_would_not_keep_start_no_search(client, folder, form, objection):
    TABLE[["part", "y", "u", "kind"]].to_csv("a.csv", index=False)
    assert objection in client.post("/new", data={"data": "a.csv", "id": "part", "text": "kind"} | form).text
    assert [path.name for path in folder.iterdir()] == ["a.csv"]


def test_read_many_leaves_out_a_series_only_for_a_required_column(folder):
    table = TABLE[["shop", "day", "y", "u"]].astype(object)
    table.loc[5, "u"] = "oops"
    table.to_csv("a.csv", index=False)
    assert el.read_many("a.csv", id="shop", required=["y"]).as_frame()[0].y.tolist() == TABLE.y.tolist()
    assert list(el.read_many("a.csv", id="shop", required=["u"]).frames) == ["b"]


def test_the_usual_job_follows_the_step_and_the_blanks():
    def horizon(step):
        return usual_job(pd.DataFrame({"y": 1.0}, pd.date_range("2000", periods=1000, freq=step))).horizon

    assert [horizon(step) for step in ("min", "h", "D", "B", "W", "MS", "QS")] == [96, 24, 14, 14, 13, 12, 4]
    sampled = usual_job(TABLE[["u", "y"]].assign(y=TABLE.y[::7]))
    assert (sampled.task, sampled.target, sampled.drivers) == ("regress", "y", ["u"])
    assert usual_job(TABLE[["y", "u"]]).drivers == []


def test_a_study_is_steered_as_by_its_own_method(steer):
    space = {"x": Uniform(-5, 5), "n": Integer(1, 50), "shape": [(1, 2), (3, 4)]}
    studies = [Study(space, "guided", path=name, trials_per_stage=8) for name in ("ours", "theirs")]

    def run_stage(name):
        for study in studies:
            study.stop_after = name
            while trial := study.ask():
                study.tell(trial, trial.params["x"] ** 2, seconds=1)

    run_stage("A")
    assert "x: Its range must rise" in steer("ours", **{"mode-0": "range", "low-0": "2", "high-0": "1"}).text
    fields = {"mode-0": "range", "low-0": "4", "high-0": "9", "mode-1": "frozen", "value-1": "7"}
    assert "el.minimize(objective, path='ours'" in shown(steer("ours", **fields), "python")
    studies[1].steer({"x": Uniform(4, 9), "n": 7})
    run_stage("B")
    steer("ours", action="more", more="5")
    studies[1].steer(more_trials=5)
    run_stage("B")
    steer("ours", "A", action="again")
    studies[1].steer(back_to="A")
    run_stage("A")
    ours, theirs = (study.result().trials.drop(columns="elapsed") for study in studies)
    assert_frame_equal(ours, theirs)
    assert ours.x.max() > 5
    assert len(ours) > 25


def test_a_run_begun_in_python_gets_its_proposal_as_a_file(steer, system):
    def tune(**steering):
        model = el.ESNRegressor(el.Reservoir(5))
        return el.tune(model, *system, method="guided", trials_per_stage=6, instances=1, path="run", **steering)

    place = list(tune(stop_after="A").proposal).index("leak_rate")
    response = steer("run", **{f"mode-{place}": "frozen", f"value-{place}": "0.5"})
    assert "'leak_rate': Choice(values=(0.5,))" in shown(response, "python")
    assert tune(stop_after="B").stages[1].fixed["leak_rate"] == 0.5
    assert "more_trials=4" in shown(steer("run", action="more", more="4"), "python")


@pytest.fixture
def tuned(folder, monkeypatch):
    """Runs the command. The studio's searches run in this process too, and have ended when they return."""

    def here_and_now(workspace, folder, command, form=""):
        with contextlib.suppress(SystemExit):
            main(command.confined(workspace, folder).words)

    def run(line):
        with contextlib.suppress(SystemExit):
            main(["tune", *line.split(), "--out", "run"])
        return el.load_run("run")

    monkeypatch.setattr(jobs, "start", here_and_now)
    return run


def test_a_trial_of_an_ensemble_is_run_as_an_ensemble(client, tuned):
    rain = pd.Series(np.random.default_rng(1).exponential(size=1500))
    level = rain.ewm(span=200).mean()
    pd.DataFrame({"rain": rain, "level": level[::10]}).to_csv("well.csv", index=False)
    first = tuned("well.csv --target level --inputs rain --trials 2")
    assert "ridge" not in first.setup.space
    client.post("/trial?run=run&number=1")
    alone = el.load_run("run-trial-1")
    assert alone.best_model.members == first.best_model.members
    assert alone.best_params == first.params_of(1)
    assert first.model_of(1).ridge == "auto"


def test_a_selected_range_becomes_a_new_search(steer, tuned):
    tuned("sunspots-yearly --horizon 1 --units 5 --trials 4 --method random")
    assert steer("run", **{"low-0": "0.2", "high-0": "0.3"}).location == "/search?run=run-next"
    assert el.load_run("run-next").trials.spectral_radius.between(0.2, 0.3).tolist() == [True] * 4


@pytest.mark.parametrize(
    ("each", "fields", "meant"),
    [
        (LogUniform(0.0123456789, 1), {}, LogUniform(0.0123456789, 1)),
        (Normal(0, 1), {}, Normal(0, 1)),
        (Uniform(1550.123456789, 1550.4), {"high-0": "1550.3"}, Uniform(1550.123456789, 1550.3)),
        (Uniform(1550.1, 1550.4), {"mode-0": "frozen"}, Choice([1550.25])),
        (Choice(["a, b", "a", "c"]), {"values-0": "a, b, c"}, Choice(["a, b", "c"])),
        (Uniform(0, 100, 10), {"low-0": "20"}, Uniform(20, 100, 10)),
        (Integer(1, 9, log=True), {"low-0": "1.5", "high-0": "20.5"}, Integer(2, 20, log=True)),
        (Choice(["1", "b", None]), {"values-0": "1, None"}, Choice(["1", None])),
        (Choice(["tanh"]), {"mode-0": "choices", "values-0": "tanh, sine"}, Choice(["tanh", "sine"])),
        (Choice([(1, 2), (3, 4)]), {"mode-0": "frozen", "value-0": "(3, 4)"}, Choice([(3, 4)])),
        (Uniform(0, 1), {"mode-0": "frozen", "value-0": "0,5"}, "one value only"),
        (Uniform(0, 1), {"mode-0": "frozen", "value-0": "half"}, "not a number"),
        (Uniform(0, 1), {"high-0": "inf"}, "not a number"),
    ],
)
def test_what_a_row_of_the_form_means(each, fields, meant):
    rows = rows_of({"x": each}, [], {}, has_limits=False)
    if isinstance(meant, str):
        with pytest.raises(ValueError, match=f"x: .*{meant}"):
            space_from(rows, fields)
    else:
        assert space_from(rows, fields) == {"x": meant}


@pytest.mark.parametrize("labelled", [True, False])
def test_a_what_if_is_the_models_own_forecast_even_if_no_future_was_given(labelled):
    table = TABLE.set_index("day")
    y, X = (table.y, table[["u", "kind"]]) if labelled else (table.y.to_numpy(), table[["u"]].to_numpy())
    model = el.ESNForecaster(el.Reservoir(5), horizon=3, future=range(X.shape[1]), strategy="direct").fit(y, X)
    future = known_future(model.fitted_)
    assert future.to_numpy().tolist() == [[U[-1], "down"][: X.shape[1]]] * 3
    future.iloc[:, 0] = [0.1, 0.9, -0.5]
    found = what_if(model.fitted_, future)
    assert found.given is None
    assert np.ravel(found.points) == pytest.approx(np.ravel(model.forecast(X=future if labelled else future.values)))


def test_the_chosen_trial_retested_gives_the_runs_own_predictions(sales):
    result = el.tune(el.ESNForecaster(el.Reservoir(5), horizon=3), sales, trials=3, method="random", test=0.2)
    again = retested(result, int(result.trials.loss.idxmin()))
    assert again.comparison.predicted == pytest.approx(result.comparison.predicted, nan_ok=True)
