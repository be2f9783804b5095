"""A run that is kept up to date from the shell."""

import datetime
import io
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from interruptions import snapshots
from numpy.testing import assert_allclose

import echolet as el
from echolet.daily.monitor import signal
from echolet.models.running import Errors

pytestmark = pytest.mark.filterwarnings("ignore::echolet.CalibrationWarning", "always::echolet.DataWarning")

DAYS = pd.date_range("2024-01-01", periods=260)
QUICK = "--horizon", 7, "--trials", 2, "--units", 10, "--instances", 1, "--out", "run"
KINDS = {
    "one": ("--strategy", "direct"),
    "separate": ("--strategy", "direct"),
    "shared": ("--shared", "--static", "town"),
}
NETWORK = "echo state network"
ONE_DAY = datetime.timedelta(days=1)
FIXTURES = Path(__file__).parents[1] / "fixtures"


def shops(names, noise=2.0):
    random, week = np.random.default_rng(0), 10 * np.sin(np.arange(260) * 2 * np.pi / 7)
    parts = [
        pd.DataFrame({"unique_id": name, "ds": DAYS, "y": (100 + week + noise * random.normal(size=260)).round(2)})
        for name in names
    ]
    return pd.concat(parts, ignore_index=True).assign(town=lambda own: own.unique_id.map(len).map("={}+1".format))


def write(rows, kind, name):
    rows[{"one": ["ds", "y"], "separate": ["unique_id", "ds", "y"]}.get(kind, list(rows))].to_csv(name, index=False)
    return name


def tuned(command, kind, table):
    ran = command("tune", write(table[table.ds < DAYS[200]], kind, "past.csv"), *QUICK, *KINDS[kind])
    assert ran.status == 0, ran.err


def printed(ran):
    assert ran.status == 0, ran.err
    return pd.read_csv(io.StringIO(ran.out), dtype={"unique_id": str})


def from_whole_history(kind, models, known):
    """The mean and the bounds of each series in turn, by the tuned models."""
    if kind == "shared":
        return models.forecast_quantiles([0.05, 0.95], known).iloc[:, 2:].assign(y=models.forecast(known).y)
    tables = []
    for id, rows in known.groupby("unique_id"):
        y = rows.set_index("ds").y.sort_index()
        if id in models:
            tables.append(
                models[id].forecast_quantiles([0.05, 0.95], history=y).assign(y=models[id].forecast(history=y))
            )
    return pd.concat(tables)


@pytest.mark.parametrize("kind", KINDS)
def test_sixty_days_of_arrivals(command, kind, tmp_path, monkeypatch):
    table = shops(["007"] if kind == "one" else ["007", "b", "new"])
    table = table[(table.unique_id != "new") | (table.ds >= DAYS[250 if kind == "separate" else 220])]
    tuned(command, kind, table)
    models = el.load("run") if kind != "separate" else el.open_run("run").model.models_
    models = {"007": models} if kind == "one" else models
    known = table[table.ds < DAYS[200]]
    for day in [*range(200, 210), 211, 210, *range(212, 260)]:  # one file is a day late
        rows = table[table.ds == DAYS[day]]
        if day == 230:
            rows = pd.concat([table[table.ds == DAYS[227]][:1].assign(y=111.0), rows])
        known = pd.concat([known, rows]).drop_duplicates(["unique_id", "ds"], keep="last")
        file = write(rows, kind, f"{day}.csv")
        with monkeypatch.context() as patch:
            killed = snapshots(tmp_path / "run", tmp_path / "kills", patch) if day == 240 else []
            ran = command("update", "run", file)
        assert ("2024-07-29" in ran.err and "gap" in ran.err) == (day == 211)
        forecast, expected = printed(ran), from_whole_history(kind, models, known)
        assert_allclose(forecast[["y_lower_90", "y_upper_90", "y"]][: len(expected)], expected, rtol=1e-9)
        for folder in killed:  # as a kill at each write would have left it
            assert command("update", folder, file).out == ran.out
            pd.testing.assert_frame_equal(el.open_run(folder).issued(), el.open_run("run").issued())
    assert len(forecast) == 7 * table.unique_id.nunique()
    files = {path: path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file()}
    assert command("update", "run", "227.csv").out == ran.out == command("forecast", "run").out
    assert files == {path: path.read_bytes() for path in files}

    run = el.open_run("run")
    issued = run.issued().reset_index().drop_duplicates(["series", "time", "step"], keep="last")
    truth = known.set_index(["unique_id" if kind != "one" else pd.Index(["y"] * len(known)), "ds"]).y
    errors = issued.forecast - truth.reindex(pd.MultiIndex.from_frame(issued[["series", "time"]])).to_numpy()
    assert_allclose(run.scores("step").mae.xs(NETWORK, level="model"), errors.abs().groupby(issued.step).mean())
    assert run.scores().promised_mae[NETWORK] == pytest.approx(1.7, rel=0.3)
    status = command("status", "run")
    assert (status.status, "61 forecasts" in status.out, "No refit is due" in status.out) == (0, True, True)
    assert "would lose" in command("tune", "past.csv", *QUICK, *KINDS[kind], "--overwrite").err


@pytest.mark.parametrize("kind", KINDS)
def test_a_break_is_signalled_and_a_refit_ends_that(command, kind):
    names = ["a"] if kind == "one" else ["a", "b"]
    table = shops(names, noise=np.where(np.arange(260) < 215, 2.0, 6.0))
    tuned(command, kind, table)
    assert command("update", "run", write(table[table.ds < DAYS[215]], kind, "calm.csv"), "--check").status == 0
    assert command("update", "run", write(table[table.ds < DAYS[240]], kind, "wild.csv"), "--check").status == 3
    assert command("status", "run").status == 3
    assert "the refit's error was" in command("refit", "run", "--force").out
    assert command("update", "run", write(table, kind, "all.csv"), "--check").status == 0


def test_a_refit_that_is_clearly_worse_is_not_adopted(command, monkeypatch):
    table = shops(["a"])
    tuned(command, "one", table)
    before = command("update", "run", write(table, "one", "all.csv")).out
    worse = el.ESNForecaster(el.Reservoir(5), horizon=7, strategy="recursive", ridge=1e9)
    monkeypatch.setattr(el.ESNForecaster, "refit", lambda model: worse.fit(model.fitted_.latest.targets[0].unwrapped()))
    assert "The present model stays" in command("refit", "run").out
    assert command("forecast", "run").out == before


def test_the_signal_is_seldom_false_and_soon_right():
    random = np.random.default_rng(0)

    def due(rise, days):
        return signal({"a": Errors(random.normal(size=200), random.normal(size=days) * rise)}, False).due

    errors = [Errors(random.normal(size=200), random.normal(size=60)) for _ in range(300)]
    false = [
        any(signal({"a": Errors(own.usual, own.since[:day])}, False).due for day in range(3, 61, 3)) for own in errors
    ]
    assert np.mean(false) < 0.05
    assert np.mean([due(2, 28) for _ in range(300)]) > 0.85


@pytest.mark.parametrize("kind", ["intermittent", "growing"])
def test_a_calm_series_that_is_far_from_normal_seldom_signals(kind):
    random = np.random.default_rng(0)
    levels = np.exp(0.008 * np.arange(300)) if kind == "growing" else np.full(300, 0.1)

    def is_false():
        errors = levels * random.normal(size=300) if kind == "growing" else random.poisson(levels) - levels
        own = Errors(errors[:240], errors[240:]).steadied(levels[:240], levels[240:])
        return any(signal({"a": Errors(own.usual, own.since[:day])}, False).due for day in range(3, 61, 3))

    assert np.mean([is_false() for _ in range(200)]) <= 0.05


def test_a_run_of_one_series_takes_any_kind_of_table(command):
    table = shops(["a"])[["ds", "y"]]
    tuned(command, "one", table)
    run, y = el.open_run("run"), table.set_index("ds").y
    for day, rows in (201, y[200:201]), (202, table[201:202]), (203, pl.from_pandas(table[202:203])):
        forecast = run.update(rows)
        assert forecast.index[0] == DAYS[day]
        assert_allclose(forecast.y, run.model.forecast(history=y[:day]))


def numbered(first=1, step=1):
    return shops(["a"]).assign(t=first + step * np.arange(260))[["t", "y"]]


def saved(rows, name):
    rows.to_csv(name, index=False)
    return name


@pytest.mark.parametrize(("first", "step"), [(0, 1), (1, 1), (500, 5)])
def test_rows_are_matched_by_times_that_are_whole_numbers(command, first, step):
    table = numbered(first, step)
    assert command("tune", saved(table[:200], "past.csv"), *QUICK, *KINDS["one"]).status == 0
    model, y = el.load("run"), table.set_index("t").y
    corrected = table[199:200].assign(y=104.0)
    arrivals = [table[197:203], corrected, table[205:206], table.iloc[[206, 150, 207]], table[208:210]]
    known = y[:200]
    for number, rows in enumerate(arrivals):
        ran = command("update", "run", saved(rows, f"{number}.csv"))
        known = rows.set_index("t").y.combine_first(known)
        expected = model.forecast(history=known.to_frame())
        assert printed(ran).t.tolist() == expected.index.tolist()
        assert_allclose(printed(ran).y, expected.y)
        assert (f"No value came for {table.t[203]} and {table.t[204]}" in ran.err) == (number == 2)
    assert len(el.open_run("run").scores())

    command("update", "run", saved(table[199:200], "undone.csv"))
    assert "given before" in command("update", "run", "1.csv").err


def test_a_run_without_its_times_takes_only_rows_that_it_can_place(command):
    table = numbered()
    command("tune", saved(table[:180], "past.csv"), "--test", saved(table[180:200], "test.csv"), *QUICK, *KINDS["one"])
    model = el.load("run")
    corrected = table.assign(y=table.y.mask(table.index == 199, 104.0))
    for rows in corrected[199:200], corrected[197:203], table[203:207]:
        assert "cannot be matched" in command("update", "run", saved(rows, "new.csv")).err
    for command_line, end in (
        (("forecast", "run", "--data", saved(table[200:204], "later.csv")), 204),
        (("update", "run", saved(table[197:203], "window.csv")), 203),
        (("update", "run", saved(table[190:204], "overlap.csv")), 204),
        (("update", "run", saved(table[204:206][["y"]], "plain.csv")), 206),
    ):
        assert_allclose(printed(command(*command_line)).y, model.forecast(history=table[["y"]][:end]).y)


def test_a_run_that_began_without_its_times_resumes(command):
    file = saved(numbered()[:200], "past.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("echolet.cli.numbering._resumes_without_times", lambda *_: True)
        assert command("tune", file, *QUICK, *KINDS["one"]).status == 0
    assert command("tune", file, *QUICK, *KINDS["one"]).status == 0
    assert printed(command("forecast", "run")).step[0] == 200


def test_a_report_says_that_it_shows_the_tuned_model(command):
    table = shops(["a"])
    tuned(command, "one", table)
    assert "updated" not in el.load_run("run").summary()
    command("update", "run", write(table[200:201], "one", "day.csv"))
    assert "has been updated" in command("report", "run").out
    assert "has been updated" in Path("run/report.html").read_text()


@pytest.mark.parametrize("step", ["W", "MS"])
def test_a_mistyped_year_is_refused_where_a_year_has_few_rows(command, step):
    table = shops(["a"])[:104].assign(ds=pd.date_range("2010", periods=104, freq=step))
    command("tune", write(table[:100], "one", "past.csv"), *QUICK, *KINDS["one"])
    typo = table[100:101].assign(ds=table.ds[100] + (52 * 7 * ONE_DAY if step == "W" else pd.DateOffset(years=1)))
    assert "Nothing was changed" in command("update", "run", write(typo, "one", "typo.csv")).err
    assert command("update", "run", write(table[103:], "one", "late.csv")).status == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_mistyped_year_is_refused(command, kind):
    table = shops(["a"] if kind == "one" else ["a", "b"])
    tuned(command, kind, table)
    day = table[table.ds == DAYS[200]]
    assert "Nothing was changed" in command("update", "run", write(day.assign(ds="2025-07-19"), kind, "typo.csv")).err
    assert printed(command("update", "run", write(day, kind, "day.csv"))).ds[0] == "2024-07-20"


def test_a_missing_future_keeps_the_rows(command):
    table = shops(["a"]).assign(plan=np.random.default_rng(1).normal(size=260))[["ds", "y", "plan"]]
    table[:200].to_csv("past.csv", index=False)
    command("tune", "past.csv", *QUICK, "--future", "plan")
    table[200:201].to_csv("day.csv", index=False)
    table[201:208][["ds", "plan"]].to_csv("plans.csv", index=False)
    assert "up to date, but has no forecast" in command("update", "run", "day.csv").err
    assert printed(command("update", "run", "plans.csv")).ds[0] == str(DAYS[201].date())
    parts = printed(command("forecast", "run", "--components")).set_index("ds")
    assert_allclose(parts.sum(axis=1), printed(command("forecast", "run")).y)


@pytest.mark.parametrize("kind", KINDS)
def test_the_workbook(command, kind):
    tuned(command, kind, shops(["a"] if kind == "one" else ["007", "=1+1"]))
    assert command("export", "run", "plan.xlsx").status == 0
    book = openpyxl.load_workbook("plan.xlsx")
    totals = {"one": [], "separate": ["Total"], "shared": ["Total", "By town"]}[kind]
    assert book.sheetnames == [*totals, "Series", "Notes"]
    series = pd.DataFrame(list(book["Series"].values)[1:], columns=next(book["Series"].values))
    assert series.ds[0] == datetime.datetime(2024, 7, 19)
    assert_allclose(series.y, printed(command("forecast", "run")).y)
    if totals:
        assert {(cell.value, cell.data_type) for cell in book["Series"]["A"][1:]} == {("007", "s"), ("=1+1", "s")}
        total = pd.DataFrame(list(book["Total"].values)[1:], columns=next(book["Total"].values))
        assert_allclose(total.y, series.groupby("ds").y.sum())
        assert_allclose(total["y_q0.9"] - total["y_q0.1"], 2 * 1.28 * 2 * 2**0.5, rtol=0.35)


def test_an_id_of_several_columns(command):
    table = shops(["a", "b/c", "dd"]).rename(columns={"unique_id": "shop"})
    table[table.ds < DAYS[200]].to_csv("past.csv", index=False)
    table[table.ds == DAYS[200]].to_csv("day.csv", index=False)
    assert command("tune", "past.csv", *QUICK, "--shared", "--id", "town,shop").status == 0
    forecast = printed(command("update", "run", "day.csv"))
    assert (list(forecast)[:3], set(forecast.shop)) == (["town", "shop", "ds"], {"a", "b/c", "dd"})
    assert_allclose(printed(command("forecast", "run", "--by", "all")).y, forecast.groupby("ds").y.sum())


@pytest.mark.parametrize(
    "name", ["format1/run", "format1/many", "format2/forecast-run", "format2/many", "format2/shared-run"]
)
def test_a_run_of_an_earlier_format_is_updated(command, name):
    shutil.copytree(FIXTURES / name, "run")
    rows = pd.read_csv("run/forecast.csv")
    rows = rows[[column for column in rows if not column.endswith(("_90", "_q0.3"))]]
    if name == "format2/forecast-run":  # it needs its known future
        later = rows.iloc[:, :1].map(lambda day: str(pd.Timestamp(day).date() + 5 * ONE_DAY))
        rows = pd.concat([rows, later]).assign(offer=0)
    rows.to_csv("new.csv", index=False)
    expected = command("forecast", "run", "--data", "new.csv")
    assert_allclose(printed(command("update", "run", "new.csv")).iloc[:, -3:], printed(expected).iloc[:, -3:])
    assert el.open_run("run").scores().mae[NETWORK] < 1e-6
    assert [command(verb, "run").status for verb in ("status", "refit", "report")] == [0, 0, 0]
