"""The page's text, the command that writes it, and the summaries."""

import csv
import dataclasses
import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import runs
import typer.main

import echolet as el
from echolet.cli import app
from echolet.report.findings import findings
from echolet.report.page import page
from echolet.report.rebuilding import SWITCHES, rebuilding_lines


@pytest.fixture(scope="module")
def result():
    return runs.quick()


def words(source):
    return html.unescape(re.sub(r"<(script|style|svg).*?</\1>|<[^>]+>", "", source, flags=re.DOTALL))


def rebuilt(code, **names):
    exec(code, names)
    return names["model"]


def test_the_page_has_its_sections_in_order_and_is_small(result, tmp_path):
    path = result.report(tmp_path / "r.html")
    source = path.read_text("utf-8")
    assert re.findall(r'<section id="(\w+)"', source) == ["verdict", "predictions", "search", "reservoir", "record"]
    assert result.verdict() in words(source)
    assert "The search saw the first 192 rows. The last 48 were kept for the test." in source
    assert path.stat().st_size < 3e6


@pytest.mark.parametrize(
    ("case", "phrases"),
    [
        ("no trials", ["No trial has ended yet", "No reservoir has been chosen"]),
        ("one trial", ["1 trial in", "Best trials"]),
        ("all failed", ["All 24 trials failed", "24 trials: ValueError: =1+1 </script>"]),
        ("equal losses", ["could not tell the candidates apart"]),
        ("infinite losses", ["16 scored in full", "8 failed", "Failed trials"]),
        ("unfinished", ["has not finished: 10 trials so far", "Best trials"]),
    ],
)
def test_unusual_runs_get_a_sensible_page(result, case, phrases):
    run = runs.unusual(result)[case]
    text = words(page(run, findings(run)))
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert not re.search(r"\b(nan|None|inf)\b", text.partition("Data and code\n")[0])


def test_a_crowded_run_is_thinned_and_says_so(tmp_path):
    path = runs.crowded(runs.quick(runs.wave(15_000), trials=1)).report(tmp_path / "r.html")
    text = words(path.read_text("utf-8"))
    assert "2,000 times from across the 3,000 test rows" in text
    assert "of 4,000 points are drawn" in text
    assert "trials are drawn" not in text
    assert path.stat().st_size < 10e6


def test_the_page_takes_choices_an_interval_labels_and_no_forecast(result):
    found = findings(result)
    rich = dataclasses.replace(found, coverage=0.77, choices=["It took logs."], labels=([1], [2]))
    text = words(page(result, rich))
    assert text.index(result.verdict()) < text.index("It took logs.") < text.index("Confusion matrix")
    assert "the 90% interval held 77% of the values. The bands are the 50%, 75% and 90% intervals." in text
    text = words(page(result, dataclasses.replace(found, forecast=None)))
    assert "Forecast of" not in text
    assert "Test predictions of sales, 6 steps ahead" in text


def test_the_python_lines_rebuild_a_model_tuned_in_python(result, tmp_path):
    code = re.search(r'<pre id="code">(.*?)</pre>', result.report(tmp_path / "r.html").read_text("utf-8"), re.DOTALL)
    model = rebuilt(html.unescape(code[1]), y=runs.wave())
    pd.testing.assert_series_equal(model.forecast(), result.best_model.forecast())


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("test", ["20%", "later.csv"])
@pytest.mark.parametrize("task", [["--horizon", "3"], ["--task=regress", "--inputs", "u"]], ids=["ahead", "regress"])
def test_the_python_lines_rebuild_a_model_tuned_by_the_command(command, task, test, dated):
    frame = runs.wave(name="it's y").to_frame().assign(u=np.cos(np.arange(240) / 2))
    frame.iloc[[0, 50], 1] = frame.iloc[70, 0] = np.nan
    for name, part in {"my data.csv": frame[:200], "later.csv": frame[200:]}.items():
        part.to_csv(name, index=dated, sep=";", decimal=",")
    options = "--units", 10, "--trials", 2, "--out", "run", "--test", test, "--decimal", ","
    assert command("tune", *options, "--overwrite", "my data.csv", "--target", "it's y", *task).status == 0
    run = el.load_run("run")
    model = rebuilt(rebuilding_lines(run, findings(run).channels))
    answer = (lambda m: m.forecast()) if "--horizon" in task else (lambda m: m.predict(frame[["u"]].dropna()))
    np.testing.assert_array_equal(answer(model), answer(run.best_model))


def test_the_switches_are_those_of_the_command():
    options = typer.main.get_command(app).commands["tune"].params
    assert {word for o in options if getattr(o, "is_flag", False) for word in o.opts + o.secondary_opts} == {*SWITCHES}


def test_the_command_reports_on_a_run_that_is_still_going(command):
    texts = []

    def loss(truth, predicted):
        calls.append(None)
        if not texts and len(calls) % 20 == 0 and len(el.load_run("run").trials):
            texts.append(command("report", "run", "--out", "early.html"))
        return float(np.abs(truth - predicted).mean())

    calls = []
    runs.quick(path="run", trials=200, loss=loss)
    assert texts[0].status == 0
    assert "Best so far of" in texts[0].out
    assert "has not finished" in Path("early.html").read_text("utf-8")
    assert command("report", "run").status == 0
    assert "has not finished" not in Path("run/report.html").read_text("utf-8")


def test_the_command_refuses_bad_paths(command):
    assert "not a run folder" in command("report", "nowhere").err
    assert "must end in .html" in command("report", "run", "--out", "run/run.sqlite").err


def test_a_column_name_stays_text_in_the_terminal_and_the_csv(command):
    runs.wave(name=runs.AWKWARD).rename_axis("@when").to_csv("data.csv")
    ran = command("tune", "data.csv", "--horizon", 2, "--units", 10, "--trials", 2, "--out", "run")
    assert ran.status == 0
    assert "\\x1b[31m" in ran.err
    assert "\x1b" not in ran.out + ran.err + Path("run/report.html").read_text("utf-8").partition("</main>")[0]
    for text in (Path("run/forecast.csv").read_text("utf-8"), command("forecast", "run").out):
        assert [name[:5] for name in next(csv.reader(text.splitlines()))[:2]] == ["'@whe", "'=1+1"]


def test_the_summaries_are_short_and_keep_text_as_text(result):
    assert result.verdict() in words(result._repr_html_())
    assert "leak_rate=" in result._repr_html_()
    assert len(repr(result).splitlines()) < 18
    failed = runs.unusual(result)["all failed"]
    assert '<b id="leak">' in words(failed._repr_html_())
    assert "<b " not in failed._repr_html_()
    assert "\x1b" not in repr(failed)
