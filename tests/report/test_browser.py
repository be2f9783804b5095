"""The page in the system's Chromium."""

import contextlib
import dataclasses

import numpy as np
import pandas as pd
import pytest
import runs

import echolet as el
from echolet._support.text import printable
from echolet.report import dependence_plot, write_chart
from echolet.report.findings import findings
from echolet.report.page import page as page_source

RING = el.data.lorenz96(300, sites=10)
LISTEN = """() => {
  window.heard = {};
  for (const name of ["select", "pick"]) addEventListener(`echolet:${name}`, event => heard[name] = event.detail);
}"""
PIXEL = """(canvas, [x, y]) =>
  [...canvas.getContext("2d").getImageData(x * canvas.width, (1 - y) * canvas.height, 1, 1).data]"""


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's page, and checks that every chart drew, with no error and no request."""

    @contextlib.contextmanager
    def show(result, found=None, width=1280):
        path = tmp_path / "report.html"
        path.write_text(page_source(result, found or findings(result)), "utf-8")
        problems, requests = [], []
        with browser.new_context(viewport={"width": width, "height": 1300}, offline=True) as context:
            page = context.new_page()
            page.on("console", lambda message: message.type == "error" and problems.append(message.text))
            page.on("pageerror", lambda error: problems.append(str(error)))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.as_uri())
            assert problems == []
            assert all(chart.locator("svg path").count() for chart in page.locator(".chart").all())
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            yield page
        assert problems == []
        assert requests == [path.as_uri()]

    return show


@pytest.fixture(scope="module")
def result():
    return runs.quick()


def chart_of(page, title):
    chart = page.locator("figure").filter(has=page.locator("figcaption b", has_text=title)).locator(".chart").first
    chart.scroll_into_view_if_needed()
    return chart


def tooltip_at(page, x, y):
    page.mouse.move(x, y)
    return page.wait_for_selector(".echolet-tooltip").inner_text()


def test_a_page_has_all_its_charts(opened, result):
    with opened(result) as page:
        assert page.locator(".chart").count() == 12
        assert "keeps" in page.locator("figure:has-text('Time scales')").inner_text()


@pytest.mark.parametrize("count", [40, 3000])
def test_hovering_picking_and_selecting(browser, tmp_path, count):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"rate": np.geomspace(1e-4, 0.1, count), "kind": rng.choice(["a", "b", "c"], count)})
    table = table.assign(loss=rng.uniform(1, 2, count)).set_axis(range(100, 100 + count))
    table.loc[107] = 1.0, "b", 0.5  # far from the others
    chart = dependence_plot(table)
    diagonal, _, pair, _ = (layer.axes for layer in chart.layers)
    with browser.new_context(viewport={"width": 900, "height": 1300}) as context:
        page = context.new_page()
        page.goto(write_chart(chart, tmp_path / "chart.html").as_uri())
        page.evaluate(LISTEN)
        box = page.locator("svg").bounding_box()

        def shares(axes, *values):
            return (axes.transData + chart.transFigure.inverted()).transform(values).tolist()

        def place(axes, *values):
            x, y = shares(axes, *values)
            return box["x"] + x * box["width"], box["y"] + (1 - y) * box["height"]

        shown = tooltip_at(page, *place(diagonal, 1, 0.5)).split()
        assert shown[:8] == ["trial", "107", "loss", "0.5", "rate", "1", "kind", "b"]
        page.mouse.click(*place(diagonal, 1, 0.5))
        assert page.evaluate("heard.pick") == {"trial": 107}

        page.mouse.move(*place(pair, 0.002, 0.5))
        page.mouse.down()
        page.mouse.move(*place(pair, 1.3, 1.5), steps=3)
        page.mouse.up()
        selected = page.evaluate("heard.select")
        rate, kind = selected["ranges"]
        assert (rate["name"], rate["low"], rate["high"]) == (
            "rate",
            pytest.approx(0.002, 0.06),
            pytest.approx(1.3, 0.06),
        )
        assert kind == {"name": "kind", "parameter": True, "choices": ["b"]}
        inside = table.index[table.rate.between(rate["low"], rate["high"]) & (table.kind == "b")]
        assert (selected["count"], sorted(selected["trials"])) == (len(inside), inside.tolist())
        lit, veiled = (table.loc[trial, ["rate", "loss"]] for trial in (107, 100))
        assert page.locator("canvas").evaluate(PIXEL, shares(diagonal, *lit)) == [0xC4, 0x00, 0x1A, 255]
        assert page.locator("canvas").evaluate(PIXEL, shares(diagonal, *veiled))[3] < 255
        page.mouse.click(box["x"] + 2, box["y"] + 2)
        assert (page.locator("canvas").count(), page.evaluate("heard.select.count")) == (0, 0)


def test_users_text_stays_text_on_a_phone(opened):
    result = runs.quick(runs.wave(name=runs.AWKWARD), trials=4, space={"leak_rate": [0.3, 1.0]})
    found, labels = findings(result), [runs.AWKWARD, "constructor", "__proto__"]
    found = dataclasses.replace(found, labels=(labels, labels), choices=[runs.AWKWARD])
    with opened(result, found, width=390) as page:
        assert page.locator("h1 span").text_content() == printable(runs.AWKWARD)
        cell = chart_of(page, "Confusion").get_by_text("1", exact=True).first.bounding_box()
        assert printable(runs.AWKWARD) in tooltip_at(page, cell["x"], cell["y"])
        assert page.locator("#leak").count() == 0
        assert chart_of(page, "Forecast of").evaluate("chart => chart.scrollWidth <= chart.clientWidth")


def test_a_guided_page_has_a_plot_a_stage_and_fits_on_paper(opened):
    result = runs.quick(method="guided", trials=None, trials_per_stage=20)
    with opened(result, width=680) as page:
        assert (
            page.locator("figure:has-text('Dependence plot') svg").count()
            == sum(len(own.trials) > 1 for own in result.stages)
            > 1
        )
        text = page.locator("#search").inner_text()
        assert all(decision.sentence in text for stage in result.stages for decision in stage.decisions)
        page.emulate_media(media="print")
        parts = page.locator(".chart svg, table, pre")
        assert max(parts.evaluate_all("all => all.map(part => part.getBoundingClientRect().right)")) <= 680


@pytest.mark.parametrize("case", ["one trial", "all failed", "equal losses", "infinite losses"])
def test_unusual_runs_draw(opened, result, case):
    run = runs.unusual(result)[case]
    with opened(run, dataclasses.replace(findings(run), forecast=None, predictions=None), width=390) as page:
        assert page.locator("h2").count() == 5
        assert "NaN" not in page.locator("main").inner_text()


@pytest.mark.parametrize(
    ("series", "neighbours", "kind"),
    [(el.data.lorenz(1500), None, "Attractor"), (el.data.henon(600)[:, 0], None, "Attractor"), (RING, 2, "Field")],
)
def test_a_free_run_is_drawn_beside_the_data(opened, series, neighbours, kind):
    model = el.ESNForecaster(el.Reservoir(40), horizon=5, strategy="recursive", neighbours=neighbours)
    with opened(el.tune(model, series, trials=4, instances=1)) as page:
        titles = page.locator("#climate figcaption b").all_inner_texts()
        assert [title.rstrip(".") for title in titles] == [f"{kind} of the data", f"{kind} of a free run"]
