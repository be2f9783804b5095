"""Each of the studio's jobs, in Chromium against a real server. What it does is held against what Python does."""

import contextlib
import http.client
import math
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from playwright.sync_api import expect

import echolet as el
from echolet.cli import main
from echolet.search import Choice, Integer, LogUniform, Study, Uniform
from echolet.studio.jobs import Job

PRICE = "<b id=leak>price</b> --overwrite"
SPACE = {"gain": LogUniform(0.01, 100), "nodes": Integer(10, 200), "phase": Uniform(0, 1)}
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.querySelector(".drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
# Where values lie on the screen, in a panel of the plot.
PLACE = """([place, ...values]) => {
  const chart = document.querySelector("#plot .echolet-chart");
  const { box: [left, top, width, height], x, y } = JSON.parse(chart.querySelector("script").textContent).panels[place];
  const [across, up] = [x, y].map(({ start, end, log }, k) => {
    const [a, b, value] = [start, end, values[k]].map(log ? Math.log : Number);
    return values[k] === null ? 0.5 : (value - a) / (b - a);
  });
  const point = new DOMPoint(left + across * width, top + (1 - up) * height);
  const shown = point.matrixTransform(chart.querySelector("svg").getScreenCTM());
  return [shown.x, shown.y];
}"""


def objective(params, seed):
    return {"loss": math.log10(params["gain"]) ** 2 + 20 / params["nodes"], "watts": params["nodes"] / 10}


def drag(page, panel, start, end):
    page.mouse.move(*page.evaluate(PLACE, [panel, *start]))
    page.mouse.down()
    page.mouse.move(*page.evaluate(PLACE, [panel, *end]), steps=2)
    page.mouse.up()


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def reaches(page, state):
    expect(page.locator("h1 .badge")).not_to_have_text("Running")
    assert page.locator("h1 .badge").inner_text() == state, page.locator("main").text_content()


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return started.value.path()


def scores(result):
    return result.trials.drop(columns=["seconds", "elapsed"])


def shop():
    """Each unit of price costs 8 sales. Its dates could be read either way round."""
    rng = np.random.default_rng(0)
    price = rng.choice([4.0, 5.0, 6.0], 126)
    sales = (100 - 8 * price + rng.normal(0, 0.5, 126)).round(2)
    sales[-6:] = np.nan
    months = pd.date_range("2010-01-01", periods=126, freq="MS")
    table = pd.DataFrame({"month": months.strftime("%d/%m/%Y"), "sales": sales, PRICE: price, "remark": "fine"})
    table.loc[3, "sales"] = 12345
    return table.to_csv(index=False)


def test_from_a_file_to_a_result(page, server, monkeypatch):
    expect(page.locator("h1")).to_have_text("There are no runs here yet")
    assert "token" not in page.url
    with page.expect_navigation():
        page.evaluate(DROP, ["../My shop.csv", shop()])
    assert (server.folder / "uploads" / "My-shop.csv").read_text() == shop()
    page.locator("#reading").evaluate("details => details.open = true")
    page.get_by_label("01/02/03 has").select_option("day-first")
    page.get_by_label("Missing values").fill("12345")
    press(page, "Read it again")
    expect(page.locator("#read")).to_contain_text("126 rows from 2010-01-01 to 2020-06-01")
    expect(page.locator("ul.notice")).to_contain_text("Dropped column 'remark'")
    assert page.locator("tr:has-text('2010-04-01') td").first.inner_text() == "\N{EN DASH}"
    assert page.locator(".chart svg").count() == 1
    defaults = [page.get_by_label(name, exact=True).input_value() for name in ("sales", PRICE, "Steps to forecast")]
    assert defaults == ["target", "future", "6"]

    page.get_by_text("More settings").click()
    for name, value in {"Units": "10", "Trials": "6", "Name of the run": "shop <i id=leak>"}.items():
        page.get_by_label(name, exact=True).fill(value)
    page.keyboard.press("Tab")
    expect(page.locator("#command")).to_contain_text("--trials=6 --units=10")
    expect(page.locator("#command")).to_contain_text("--out=shop <i")
    page.reload()  # the address holds all of it
    python = page.locator("#python").text_content()
    press(page, "Start the search")
    reaches(page, "Finished")

    result = el.load_run(server.folder / "shop <i id=leak>")
    assert " ".join(page.locator("#verdict :is(.lead, .rest)").all_inner_texts()) == result.verdict()
    assert page.locator("#command").text_content() == result.setup.command
    expect(page.locator("figure", has_text="Forecast of sales for")).to_contain_text("50%, 75% and 90% intervals")
    forecast = result.best_model.forecast()
    assert pd.read_csv(download(page, "Download: Forecast")).sales.tolist() == pytest.approx(forecast.sales.tolist())
    assert_frame_equal(el.load(download(page, "Download: Model")).forecast(), forecast)
    assert "Echolet report" in download(page, "Download: Report").read_text("utf-8")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open the report").click()
    expect(opened.value.locator("#verdict .lead")).to_have_text(result.verdict())
    opened.value.close()
    monkeypatch.chdir(server.folder)
    exec(python.replace("shop <i id=leak>", ".in-python"), names := {})
    assert_frame_equal(scores(names["result"]), scores(result))
    assert page.locator("#leak").count() == 0

    page.get_by_role("link", name="What if").click()
    expect(page.locator("#change")).to_have_text("The forecast of sales is as it was.")
    page.get_by_label("Then add").fill("1")
    page.keyboard.press("Tab")
    expect(page.locator("#change")).to_contain_text(re.compile(r"falls by [78]\."))
    dearer = el.read_series("uploads/My-shop.csv", day_first=True)[[PRICE]].iloc[-6:] + 1
    supposed = pd.read_csv(download(page, "Download this forecast")).sales
    assert supposed.tolist() == pytest.approx(result.best_model.forecast(X=dearer).sales.tolist())
    assert page.locator("#leak").count() == 0

    page.get_by_role("link", name="Trials").click()
    page.locator("tbody a").last.click()
    expect(page.locator("#predictions figure")).to_contain_text("Test predictions of sales")
    worst = int(re.search(r"number=(\d+)", page.url)[1])
    press(page, "Make a run of this trial")
    reaches(page, "Finished")
    alone = el.load_run(f"shop-i-id-leak-trial-{worst}")
    assert alone.best_params == result.params_of(worst)

    page.goto(server.at("/"))
    for box in page.get_by_role("checkbox").all():
        box.press("Space")
    press(page, "Compare the ticked runs")
    titles = page.locator("figcaption b").all_inner_texts()
    assert titles == ["Least loss so far", "Best trade-offs between the loss and seconds", "Forecasts of sales"]
    assert page.locator("figure svg").count() == 3
    assert {"space", "method"} <= set(page.locator(".marked th").all_inner_texts())
    assert "data" not in page.locator(".marked th").all_inner_texts()


def test_a_search_outlives_a_killed_server_and_is_stopped_and_resumed(page, server):
    page.get_by_role("link", name="New run").first.click()
    page.get_by_role("link", name="sunspots-yearly").click()
    page.goto(f"{page.url}&method=random&trials=100000&units=150&name=long")
    press(page, "Start the search")
    page.get_by_role("link", name="Search", exact=True).click()
    expect(page.locator("#plot svg")).to_be_visible()
    search = Job.of(server.folder / "long").process()

    server.kill()
    expect(page.locator("#toast")).to_contain_text("The studio does not answer")
    server.start()
    expect(page.locator("#toast")).to_be_empty()
    page.reload()
    expect(page.locator("h1 .badge")).to_have_text("Running")
    assert Job.of(server.folder / "long").process() == search
    press(page, "Stop")
    reaches(page, "Stopped")
    assert Job.of(server.folder / "long").process() is None

    before, counted = scores(el.load_run(server.folder / "long")), page.locator("#heading .note").inner_text()
    assert counted.endswith(f" {len(before):,} trials")
    press(page, "Resume")
    expect(page.locator("#heading .note")).not_to_have_text(counted)
    press(page, "Stop")
    reaches(page, "Stopped")
    after = scores(el.load_run(server.folder / "long"))
    assert len(after) > len(before)
    assert_frame_equal(after.loc[before.index], before)


def test_a_search_that_fails_says_why_and_leads_back_to_its_settings(page, server):
    page.goto(server.at("/new", data="sunspots-yearly", horizon=5000))
    press(page, "Start the search")
    reaches(page, "Failed")
    expect(page.get_by_role("alert")).to_contain_text("too few for horizon=5000")
    page.get_by_role("link", name="Change the settings").click()
    expect(page.get_by_label("Steps to forecast")).to_have_value("5000")


def test_the_plot_of_a_scripts_search_fills_and_answers(page, server):
    study = Study(SPACE, "random", path=server.folder / "lab" / "rig")
    page.goto(server.at("/search", run="lab/rig"))
    expect(page.locator("#waiting")).to_contain_text("No trial has ended yet")
    study.tell(study.ask(), error="The laser <b id=leak>tripped</b>.")
    for total in 20, 40:
        while len(study.result().trials) < total:
            study.tell(trial := study.ask(), objective(trial.params, 0))
        expect(page.locator("#plot figcaption b")).to_have_text(f"loss over {total} trials")
    trials = study.result().trials

    drag(page, 3, (0.1, 50), (10, 150))  # gain and nodes
    page.get_by_role("link", name="List them").wait_for()
    assert page.locator("#plot canvas").count() == 1
    selected = page.locator("#selection h2").inner_text()
    page.get_by_role("link", name="List them").click()
    low, high, fewest, most = (float(box.input_value()) for box in page.locator(".short input").all())
    assert [low, high, fewest, most] == pytest.approx([0.1, 10, 50, 150], rel=0.1)
    inside = trials[trials.gain.between(low, high) & trials.nodes.between(fewest, most)].sort_values("loss")
    assert selected == f"{len(inside)} trials selected"
    assert page.locator("tbody th").all_inner_texts() == list(map(str, inside.index))

    page.goto(server.at("/search", run="lab/rig"))
    page.get_by_label("Colour by").select_option("watts")
    page.get_by_label("Loss axis").select_option("linear")
    page.get_by_label("Cut to").select_option("0.2")
    expect(page.locator("#plot figcaption")).to_contain_text("cut to the best 20%")
    page.reload()
    expect(page.locator("#plot svg")).to_contain_text("watts")
    assert '"log":false' in page.locator("#plot script").text_content().partition('"y":')[2][:120]

    page.mouse.click(*page.evaluate(PLACE, [3, trials.gain[0], int(trials.nodes[0])]))
    page.get_by_role("link", name="Open trial 0").click()
    expect(page.get_by_role("alert")).to_have_text("The laser <b id=leak>tripped</b>.")
    expect(page.locator("#trial")).to_contain_text(f"{trials.gain[0]:.6g}")


def test_two_tabs_steer_one_run_as_python_would(page, server, monkeypatch):
    monkeypatch.chdir(server.folder)
    words = "tune sunspots-yearly --horizon 1 --units 10 --method guided --trials-per-stage 12 --instances 1"
    with contextlib.suppress(SystemExit):
        main([*words.split(), "--stop-after", "A", "--out", "steered"])
    first = el.load_run("steered").stages[0]
    other = page.context.new_page()
    for tab in other, page:
        tab.goto(server.at("/steer", run="steered"))
    assert page.locator("#reasons li").all_inner_texts() == [each.sentence for each in first.decisions]
    expect(page.locator("#plot svg")).to_contain_text("range kept")
    other.get_by_label("Least leak_rate").fill("0.02")

    drag(page, 0, (0.1, None), (0.5, None))
    low, high = (float(page.get_by_label(f"{end} spectral_radius").input_value()) for end in ("Least", "Most"))
    assert [low, high] == pytest.approx([0.1, 0.5], rel=0.1)
    page.get_by_label("How to search leak_rate").select_option("frozen")
    page.get_by_label("Value of leak_rate").fill("0.5")
    page.get_by_label("Let bias_scaling reach lower").press("Enter")
    lowest, bias = float(page.get_by_label("Least bias_scaling").input_value()), first.proposal["bias_scaling"]
    assert lowest == pytest.approx(bias.low * (bias.low / bias.high) ** 0.5, rel=0.01)
    highest = float(page.get_by_label("Most bias_scaling").input_value())
    press(page, "Run stage B")
    reaches(page, "Paused")
    expect(page.locator("#space h2")).to_have_text("The space of stage C")

    expect(other.locator("#toast")).to_contain_text("The run has moved on")
    press(other, "Run stage B")
    expect(other.get_by_role("alert")).to_contain_text("Nothing was changed")
    other.close()

    page.get_by_label("Trials to add").fill("7")
    press(page, "Add trials")
    reaches(page, "Paused")
    expect(page.locator("#reasons")).to_contain_text("You added 7 trials.")
    page.get_by_role("link", name="After stage A").click()
    page.get_by_label("Value of leak_rate").fill("0.25")
    press(page, "Run to the end")
    reaches(page, "Finished")

    def tune(**steering):
        model, data = el.ESNForecaster(el.Reservoir(10), horizon=1), el.read_series("sunspots-yearly")
        settings = {"method": "guided", "trials_per_stage": 12, "instances": 1, "test": 0.2, "path": ".by-python"}
        return el.tune(model, data, **settings, **steering)

    tune(stop_after="A")
    changes = {"spectral_radius": LogUniform(low, high), "bias_scaling": LogUniform(lowest, highest)}
    tune(stop_after="B", proposal=changes | {"leak_rate": Choice([0.5])})
    tune(stop_after="B", more_trials=7)
    expected, found = tune(back_to="B", proposal={"leak_rate": 0.25}), el.load_run("steered")
    assert_frame_equal(scores(found), scores(expected))
    assert [stage.summary() for stage in found.stages] == [stage.summary() for stage in expected.stages]
    assert found.best_params["leak_rate"] == 0.25


def test_a_damaged_run_is_a_message_beside_the_sound_ones(page, server):
    for name in "sound", "cut", "junk":
        el.minimize(objective, SPACE, method="random", trials=200, path=server.folder / name)
    file = server.folder / "cut" / "run.sqlite"
    file.write_bytes(file.read_bytes()[:9000])
    (server.folder / "junk" / "run.sqlite").write_text("junk" * 500)
    for name, state in {"sound": "Finished", "cut": "Damaged", "junk": "Damaged"}.items():  # with no reload
        expect(page.locator(f"tr:has(a:text-is('{name}')) .badge")).to_have_text(state)
    for path in "/run", "/search", "/trials", "/steer":
        assert page.goto(server.at(path, run="cut")).status == 200
        expect(page.get_by_role("alert")).to_contain_text("cut/run.sqlite is damaged")
    page.goto(server.at("/compare", run=["sound", "cut"]))
    expect(page.locator(".notice")).to_contain_text("cut is left out")
    assert file.stat().st_size == 9000


def test_the_page_is_dark_on_a_dark_screen_and_answers_through_a_tunnel(page, server):
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(26, 26, 26)"
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", "/new?token=a+token", headers={"Host": "localhost:9999"})
    with contextlib.closing(connection), connection.getresponse() as response:
        assert (response.status, response.headers["Set-Cookie"].partition("=")[0]) == (200, "echolet-9999")


def test_an_oversized_upload_is_refused_before_it_is_sent(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("POST", "/upload?token=a+token", headers={"Content-Length": str(2**31)})
    with contextlib.closing(connection):
        assert connection.getresponse().status == 413
