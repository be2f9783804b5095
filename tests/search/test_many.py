import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import echolet as el
from echolet.data.reading.long import read_table
from echolet.data.reading.options import Options
from echolet.search import many
from echolet.search.many_folder import ManyFolder

QUICK = ("--horizon", 3, "--trials", 2, "--units", 10, "--instances", 1)
MODEL, OPTIONS = el.ESNForecaster(el.Reservoir(10), horizon=3, members=1), {"trials": 2, "instances": 1}


def long(sales, ids, rows=40):
    parts = [
        pd.DataFrame({"unique_id": id, "ds": sales.index, "y": sales.to_numpy() * (n + 1)}) for n, id in enumerate(ids)
    ]
    return pd.concat([part[:rows] for part in parts]).sort_values("ds", kind="stable", ignore_index=True)


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"unique_id": str}, index_col=0, keep_default_na=False)


def test_each_series_is_tuned_as_alone_and_a_bad_one_is_reported(sales):
    frame = pd.concat([long(sales, [1, 2]), long(sales, [3], rows=2)]).sample(frac=1, random_state=0)
    result = el.tune_many(MODEL, frame, **OPTIONS)
    alone = el.tune(MODEL, 2 * sales[:40], **OPTIONS)
    np.testing.assert_allclose(result.forecasts.y[2], alone.best_model.forecast())
    assert (set(result), result[2].best_params) == ({1, 2}, alone.best_params)
    assert "too few for horizon=3" in result.errors[3]
    with pytest.raises(ValueError, match=r"No series could be tuned.*loss|loss="):
        el.tune_many(MODEL, frame, loss="best")


def test_an_interrupted_run_resumes_and_another_is_refused(sales, tmp_path, monkeypatch):
    frame, add, added = long(sales, "ab"), ManyFolder.add, []

    def adding(folder, id, files):
        add(folder, id, files)
        added.append(id)
        if len(added) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(ManyFolder, "add", adding)
    with pytest.raises(KeyboardInterrupt):
        el.tune_many(MODEL, frame, path=tmp_path, **OPTIONS)
    assert "1 to go" in ManyFolder(tmp_path).result().verdict()
    resumed = el.tune_many(MODEL, frame, path=tmp_path, **OPTIONS)
    assert sorted(added) == ["a", "b"]
    np.testing.assert_allclose(resumed.forecasts, el.tune_many(MODEL, frame, **OPTIONS).forecasts)
    with pytest.raises(ValueError, match=r"trials was \[2\]"):
        el.tune_many(MODEL, frame, path=tmp_path, trials=3, instances=1)
    with pytest.raises(ValueError, match="The series 'a' was"):
        el.tune_many(MODEL, frame.assign(y=frame.y + 1), path=tmp_path, **OPTIONS)
    with pytest.raises(ValueError, match="many series"):
        el.tune(MODEL, sales, path=tmp_path, overwrite=True)
    assert (tmp_path / "forecast.csv").exists()
    assert list(el.tune_many(MODEL, long(sales, "c"), path=tmp_path, overwrite=True, **OPTIONS)) == ["c"]
    assert len(list((tmp_path / "series").iterdir())) == 1


def test_the_reader_keeps_ids_as_text_and_faults_to_their_series(tmp_path):
    rows = [f"{id};{day}/02/2024;{day},5" for day in range(1, 5) for id in ("007", "7", "NA", "8")]
    (file := tmp_path / "long.csv").write_text(
        "\n".join(["Shop;day;sold", *rows, "7;13/02/2024;1", "8;05/02/2024;5x7"])
    )
    series = read_table(str(file), "shop", Options()).series
    assert list(series) == ["007", "7", "NA", "8"]
    assert series["007"].sold.to_dict() == {pd.Timestamp(2024, 2, day): day + 0.5 for day in range(1, 5)}
    assert "Line 19 has '5x7'" in series["8"]


def test_numbered_times_go_on(command, sales):
    long(sales, "a").assign(ds=range(1, 41)).to_csv("long.csv", index=False)
    command("tune", "long.csv", *QUICK, "--out", "run")
    assert table(command("forecast", "run").out).ds.tolist() == [41, 42, 43]


def test_the_commands(command, sales):
    ids = ["007", "../<b>,up", "=1+1"]
    pd.concat([long(sales, ids), long(sales, ["short"], 2)]).assign(other=1).to_csv("long.csv", index=False)
    ran = command("tune", "long.csv", *QUICK, "--out", "run")
    assert (ran.status, "Tuned 3 of 4 series" in ran.out, "No forecast for 'short'" in ran.out) == (0, True, True)
    written, summary = (table(Path("run", name).read_text()) for name in ("forecast.csv", "summary.csv"))
    assert list(written.index.unique()) == ["007", "../<b>,up", "'=1+1"]
    assert list(written.columns) == ["ds", "y", "y_lower_90", "y_upper_90"]
    assert {Path("run", own) for own in summary.folder[:3]} == set(Path("run/series").iterdir())
    pd.testing.assert_frame_equal(table(command("forecast", "run").out), written)

    long(sales, ["007", "new"], 50)[80:].to_csv("new.csv", index=False)
    ran = command("forecast", "run", "--data", "new.csv", "--refit")
    expected = el.load(Path("run", summary.folder["007"])).refit(sales[:50].rename("y").to_frame()).forecast()
    np.testing.assert_allclose(table(ran.out).y["007"], expected.y)
    assert "Left out the rows of 1 series. 'new': It has not been tuned." in ran.err

    ran = command("backtest", "run", "--out", "back.csv")
    assert all(text in ran.out for text in ("echo state network", "007", "In 3 series"))
    assert len(table(Path("back.csv").read_text())) == 3 * 2 * 3
    assert "Tuned 3 of 4" in command("report", "run").out
    assert "../&lt;b&gt;,up" in Path("run/report.html").read_text()
    assert "no tuned series '07'" in command("report", "run", "--series", "07").err


def test_processes_give_the_same_forecasts(sales, monkeypatch):
    frame = long(sales, "ab")
    expected = el.tune_many(MODEL, frame, workers=1, **OPTIONS)
    monkeypatch.setattr(many, "_FOR_PROCESSES", 2)
    result = el.tune_many(MODEL, frame, workers=2, **OPTIONS)
    pd.testing.assert_frame_equal(result.forecasts, expected.forecasts)
    np.testing.assert_allclose(result["b"].best_model.forecast().y, expected.forecasts.y["b"])


def test_a_cluster_gives_the_same_files(command, sales):
    distributed = pytest.importorskip("distributed")
    pd.concat([long(sales, "ab"), long(sales, "c", 2)]).to_csv("long.csv", index=False)
    settings = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings, scheduler_kwargs={"dashboard": False}) as cluster:
        assert (
            command("tune", "long.csv", *QUICK, "--out", "there", "--scheduler", cluster.scheduler_address).status == 0
        )
        assert cluster.scheduler.n_tasks >= 3
    assert command("tune", "long.csv", *QUICK, "--out", "here").status == 0
    for name in ("forecast.csv", "summary.csv"):
        assert Path("there", name).read_text() == Path("here", name).read_text()
