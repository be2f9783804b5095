"""Draw the manual's pictures: python scripts/draw_pictures.py [NAME ...]

Most pictures show the result of the seeded examples above them on their page. Those are run in an empty folder, and the
function of the picture's name draws from their variables. It needs the docs extra, and Chromium for the pages.
"""

import contextlib
import functools
import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.dates import DateFormatter, DayLocator, YearLocator
from PIL import Image
from playwright.sync_api import sync_playwright

from echolet.data import narma
from echolet.engine.pooled.scales import ORDERS, Scales
from echolet.papers.questions import open_questions
from echolet.papers.search import PAPER, Reproduction, paper_search, paper_space
from echolet.report import write_chart
from echolet.search import RollingFolds

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
CALL = re.compile(r"^(?:scripts/)?echolet (.*)", re.MULTILINE)
GREY, BLUE, ORANGE, GREEN = "#555555", "#0072b2", "#d55e00", "#009e73"  # safe for colour blindness
STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "savefig.dpi": 120,
}
PICTURES = {}


def picture(draw):
    PICTURES[draw.__name__.replace("_", "-")] = draw
    return draw


def panels(rows=1, columns=1, height=2.8, **options):
    return plt.subplots(rows, columns, figsize=(7.5, height), **options)[1]


def finished(legend_from=None):
    """The current figure as an image, with the legend of one panel above it."""
    figure, buffer = plt.gcf(), io.BytesIO()
    if legend_from:
        figure.legend(*legend_from.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(buffer, format="png")
    plt.close(figure)
    return Image.open(buffer)


def draw_forecast(axes, forecast, lower, upper, labelled=True):
    band, line = ("90% interval", "forecast") if labelled else (None, None)
    axes.plot(forecast.index, forecast, "--", color=BLUE, label=line)
    axes.fill_between(forecast.index, np.ravel(lower), np.ravel(upper), color=BLUE, alpha=0.18, lw=0, label=band)


def draw_prediction(axes, start, truth, predicted, label="prediction"):
    steps = start + np.arange(len(truth))
    axes.plot(steps, truth, color=GREY, label="truth")
    axes.plot(steps, predicted, "--", color=ORANGE, label=label)
    axes.set(xlabel="Step", ylabel="Output")


def loss_panel():
    axes = panels()
    axes.set(xlabel="Trial", ylabel="Validation NRMSE")
    return axes


def screenshot(path):
    """The top of a report, down to the end of its first row of charts."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1216, "height": 1400})
        page.goto(Path(path).resolve().as_uri())
        chart = page.wait_for_selector(".chart").bounding_box()
        top = {"x": 0, "y": 0, "width": 1216, "height": chart["y"] + chart["height"] + 40}
        return Image.open(io.BytesIO(page.screenshot(clip=top)))


@picture
def echoes(example):
    row = panels(1, 3, height=2.5, sharey=True)
    for axes, (radius, states) in zip(row, example.echoes.items(), strict=True):
        axes.plot(states[:, :6], lw=1)
        axes.set(title=f"Spectral radius {radius}", xlabel="Step")
    row[0].set(ylabel="A unit's value")
    return finished()


@picture
def readout(example):
    above, below = panels(2, height=3.6, sharex=True)
    above.plot(np.arange(1500, 1570), example.states[1500:1570, :6], lw=0.8)
    above.set(ylabel="6 of 200 units")
    draw_prediction(below, 1500, example.y[1500:1570], example.predicted[:70], "weighted sum of the units")
    return finished(below)


@picture
def first_forecast(example):
    axes = panels()
    axes.plot(example.co2["1996":], color=GREY, label="observed")
    draw_forecast(axes, example.forecast, example.lower, example.upper)
    axes.set(ylabel="CO2, ppm")
    return finished(axes)


@picture
def reading(example):
    axes, load = panels(height=2.3), example.frame["load"]
    axes.plot(load, "o-", color=BLUE, label="load")
    axes.vlines(load.index[load.isna()], load.min(), load.max(), ORANGE, ":", label="read as missing")
    axes.xaxis.set_major_formatter(DateFormatter("%d %b"))
    axes.set(ylabel="Load")
    return finished(axes)


@picture
def forecast(example):
    axes = panels()
    axes.plot(example.co2[1370:1500], color=GREY, label="training data")
    axes.plot(example.co2[1500:1552], ".", color=GREY, ms=3, label="measured later")
    draw_forecast(axes, example.forecast, example.lower, example.upper)
    axes.set(ylabel="CO2, ppm")
    return finished(axes)


@picture
def drivers(example):
    left, right = panels(1, 2, width_ratios=[2.4, 1])
    left.plot(example.power[2328:], ".", color=GREY, ms=4, label="measured")
    draw_forecast(left, example.forecast, example.lower, example.upper)
    left.plot(example.overcast, color=ORANGE, label="if overcast")
    left.xaxis.set_major_locator(DayLocator())
    left.xaxis.set_major_formatter(DateFormatter("%d %b"))
    left.set(ylabel="Power, kW")
    right.plot(example.response, color=BLUE)
    right.set(xlabel="Cloud", ylabel="Mean power, kW")
    return finished(left)


@picture
def components(example):
    above, below = panels(2, height=4.0, sharex=True)
    parts, added = example.parts, example.parts.drop(columns="level")
    above.plot(parts.sum(axis=1), "o--", color=BLUE, label="forecast")
    above.plot(parts.level, color=GREY, label="level")
    above.set(ylabel="Sales")
    width = pd.Timedelta(days=0.8) / added.shape[1]
    for place, (name, color) in enumerate(zip(added, (BLUE, ORANGE, GREY, GREEN), strict=True)):
        shift = (place - (added.shape[1] - 1) / 2) * width
        below.bar(added.index + shift, added[name], width, color=color, label=name)
    below.xaxis.set_major_formatter(DateFormatter("%a %d"))
    below.set(ylabel="Added to the level")
    for axes in above, below:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return finished()


@picture
def forecast_parts(_):
    axes = panels(height=2.5)
    boxes = {
        "series": (0, 1, "The series,\nscreened"),
        "drivers": (0, 0, "Drivers and\nthe calendar"),
        "base": (1, 1, "Base forecast"),
        "corrected": (2, 1, "Linear and reservoir\ncorrections"),
        "ensemble": (1, 0, "Driven ensemble"),
        "errors": (2, 0, "Correction by its\nlatest errors"),
        "blend": (3, 0.5, "Blend, and\nquantiles"),
    }
    drawn = {}
    for name, (x, y, words) in boxes.items():
        style = {"boxstyle": "round,pad=0.5", "fc": "white", "ec": BLUE if x else GREY}
        drawn[name] = axes.text(x, y, words, ha="center", va="center", bbox=style)
    links = "series base, series ensemble, drivers base, drivers ensemble, base corrected, ensemble errors"
    for start, end in map(str.split, f"{links}, corrected blend, errors blend".split(",")):
        ends = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
        axes.annotate("", boxes[end][:2], boxes[start][:2], arrowprops={"arrowstyle": "->", "color": GREY, **ends})
    axes.set(xlim=(-0.4, 3.4), ylim=(-0.35, 1.35))
    axes.set_axis_off()
    return finished()


@picture
def bifurcation(example):
    axes = panels()
    truths = [example.el.data.lorenz(20_000, rho=rho) for rho in example.sweep]
    for runs, shift, colour, label in (truths, -0.06, GREY, "true system"), (example.diagram.runs, 0.06, BLUE, "model"):
        points = []
        for rho, z in zip(example.sweep, (run[-3000:, 2] for run in runs), strict=True):
            peaks = z[1:-1][(z[1:-1] >= z[:-2]) & (z[1:-1] >= z[2:])]
            points += [(rho + shift, peak) for peak in (peaks if len(peaks) else z[-1:])]
        axes.plot(*np.transpose(points), ".", color=colour, ms=3, label=label)
    axes.axvspan(min(example.seen) - 0.2, 28.3, color=GREY, alpha=0.12, lw=0, label="range of training")
    axes.set(xlabel="rho", ylabel="Peaks of z")
    return finished(axes)


@picture
def backtest(example):
    axes = panels()
    axes.plot(example.sun["1945":], color=GREY, label="observed")
    for number, (origin, rows) in enumerate(example.test.forecasts.reset_index().groupby("origin")):
        rows = rows.set_index("time")
        draw_forecast(axes, rows.forecast, rows.lower, rows.upper, labelled=number == 0)
        axes.axvline(origin, color=ORANGE, ls=":", label=None if number else "origin")
    axes.set(ylabel="Sunspots")
    return finished(axes)


@picture
def many(example):
    row = panels(1, 3, height=2.6, sharey=True)
    for axes, name in zip(row, example.result, strict=True):
        rows = example.result.forecasts.loc[name]
        axes.plot(example.parts[name][-25:], color=GREY, label="observed")
        draw_forecast(axes, rows.y, rows.y_lower_90, rows.y_upper_90)
        axes.set(title=name, xticks=pd.date_range(end=rows.index[0], periods=3, freq="10YS"))
        axes.xaxis.set_major_formatter(DateFormatter("%Y"))
    row[0].set(ylabel="y")
    return finished(row[0])


@picture
def regression(example):
    axes = panels()
    draw_prediction(axes, 2000, example.y[2000:2120], example.later[:120])
    return finished(axes)


@picture
def sensor(example):
    left, right = panels(1, 2, width_ratios=[2.4, 1])
    left.plot(example.y["2021":], ".", color=GREY, ms=4, label="measured")
    left.plot(example.estimate, color=BLUE, lw=1, label="estimate")
    left.fill_between(example.lower.index, example.lower, example.upper, color=BLUE, alpha=0.2, lw=0, label="90% band")
    left.xaxis.set_major_locator(YearLocator())
    left.xaxis.set_major_formatter(DateFormatter("%Y"))
    left.set(ylabel="Level, m")
    right.plot(1000 * example.pulse, color=BLUE)
    right.set(xlabel="Days after 1 mm of rain", ylabel="Rise, mm")
    return finished(left)


@picture
def identification(example):
    above, below = panels(2, height=3.6, sharex=True, height_ratios=[1, 2])
    steps = np.arange(780, len(example.u))
    above.plot(steps, example.u[780:], color=BLUE)
    above.set(ylabel="Input")
    draw_prediction(below, 780, example.y[780:], example.simulated, "simulation")
    below.fill_between(steps, example.lower, example.upper, color=ORANGE, alpha=0.2, lw=0, label="90% band")
    return finished(below)


@picture
def export(example):
    axes = panels()
    axes.plot(example.in_python[:80], color=GREY, label="Python")
    axes.plot(example.outputs[1000:1080, 0], "--", color=ORANGE, label="ONNX")
    axes.set(xlabel="Step", ylabel="Output")
    return finished(axes)


@picture
def classification(example):
    grid = panels(2, 5, height=2.4, sharex=True)
    cases = zip(grid.flat, example.sequences[30:], example.predicted, example.probabilities, strict=True)
    for axes, sequence, label, chances in cases:
        axes.plot(sequence, color=ORANGE if label == "fast" else BLUE)
        axes.set_title(f"{label}, {chances.max():.0%}")
        axes.set_axis_off()
    return finished()


@picture
def strides(example):
    """What the classifier's reservoir hears of one sequence, from the first of its starts."""
    steps = np.arange(160)
    wave = np.sin(steps / 10) + np.random.default_rng(0).normal(0, 0.25, len(steps))
    sequences = [wave[:, None]]
    scales = Scales.of(sequences, count=4, bidirectional=False, per_step=False)
    drives = [drive for drive in scales.drives(sequences) if drive.stride != 2]
    grid = panels(3, ORDERS, height=3.8, sharex=True, sharey=True)
    for axes, drive in zip(grid.flat, drives, strict=True):
        first_start = drive.age % drive.stride == 0
        axes.plot(drive.age[first_start], drive.values[first_start], ".-", color=BLUE, lw=0.8, ms=3)
    for axes, title in zip(grid[0], ("Values", "First differences", "Second differences"), strict=True):
        axes.set(title=title)
    for axes, drive in zip(grid[:, 0], drives[::ORDERS], strict=True):
        axes.set(ylabel=f"Stride {drive.stride}")
    grid[-1, 1].set(xlabel="Step")
    return finished()


@picture
def ridge(example):
    axes, errors = panels(), pd.DataFrame(example.errors)
    trained = errors.index < 360  # the errors begin after the washout
    for rows, line, color, label in (trained, "--", GREY, "training rows"), (~trained, "-", BLUE, "later rows"):
        axes.semilogx(np.sqrt((errors[rows] ** 2).mean()), line, color=color, label=label)
    axes.axvline(example.chosen, color=ORANGE, ls=":", label='ridge="auto"')
    axes.set(xlabel="Ridge", ylabel="RMSE")
    return finished(axes)


@picture
def folds(example):
    """Of 1,000 rows with test=0.2, whose washout is a tenth of the rest."""
    rows, searched, washout = 1000, 800, 80
    axes = panels(height=2.0)
    for number, (train, held) in enumerate(RollingFolds().split(range(searched - washout)), 1):
        parts = [
            ("washout", 0, washout, "#cccccc"),
            ("training", washout, len(train), BLUE),
            ("validation", washout + held[0], len(held), ORANGE),
            ("test", searched, rows - searched, GREEN),
        ]
        for label, start, length, color in parts:
            axes.barh(f"Fold {number}", length, left=start, color=color, label=label if number == 1 else None)
    axes.invert_yaxis()
    axes.set(xlabel="Row", xlim=(0, rows))
    return finished(axes)


@picture
def online(example):
    axes = panels()
    for (forgetting, errors), color, line in zip(example.errors.items(), (ORANGE, BLUE), ("--", "-"), strict=True):
        axes.plot(pd.Series(errors).abs().rolling(100).mean(), line, color=color, label=f"forgetting={forgetting}")
    axes.set(xlabel="Step", ylabel="Mean error over 100 steps")
    return finished(axes)


@picture
def search(example):
    axes, loss = loss_panel(), example.result.trials.loss
    axes.plot(loss, ".", color=GREY, alpha=0.6, label="a trial")
    axes.plot(loss.cummin(), color=BLUE, drawstyle="steps-post", label="best so far")
    return finished(axes)


@picture
def guided(example):
    stage = example.result.stages[0]
    trials = example.result.trials.loc[stage.trials]
    row = panels(1, len(stage.space), sharey=True)
    for axes, (name, kept) in zip(row, stage.kept.items(), strict=True):
        axes.loglog(trials[name], trials.loss, ".", color=GREY, label="a trial")
        if hasattr(kept, "low"):
            axes.axvspan(kept.low, kept.high, color=GREEN, alpha=0.2, lw=0, label="range kept")
        else:
            axes.axvline(kept.values[0], color=GREEN, ls="--")
            axes.set_title("frozen")
        axes.set(xlabel=name)
    row[0].set(ylabel="Validation NRMSE")
    return finished(row[-1])


@picture
def resuming(example):
    axes, first = loss_panel(), example.first.trials.loss
    axes.plot(first, "o", color=BLUE, label="first call")
    axes.plot(example.second.trials.loss[len(first) :], "s", color=ORANGE, ms=5, label="added by the second call")
    return finished(axes)


@picture
def workers(example):
    axes = loss_panel()
    axes.plot(example.alone.trials.loss, "o", color=BLUE, mfc="none", ms=9, label="one worker")
    axes.plot(example.shared.trials.loss, ".", color=ORANGE, label="the executor")
    return finished(axes)


@picture
def report(example):
    return screenshot("co2-52/report.html")


@picture
def sunspot_report(example):
    return screenshot("sunspots.html")


@picture
def dependence(example):
    return Image.open(write_chart(example.chart, "chart.png"))


@picture
def contest(example):
    return narrowed(Image.open(write_chart(example.figure, "chart.png")))


@picture
def layers(example):
    column = panels(3, height=3.6, sharex=True)
    for number, (axes, states) in enumerate(zip(column, example.layers, strict=True), 1):
        shown = states[200:320, :3]
        axes.plot(np.arange(200, 320), shown - shown.mean(axis=0), lw=1)
        axes.set(ylabel=f"Layer {number}")
    column[0].set(title="Three units of each layer, about their means")
    column[-1].set(xlabel="Step")
    return finished()


@picture
def diagnostics(example):
    axes = panels()
    axes.plot(example.weak.memory.curve, "o-", color=BLUE, ms=4, label="input_scaling=0.1")
    axes.plot(example.strong.memory.curve, "s--", color=ORANGE, ms=4, label="input_scaling=3.0")
    axes.set(xlabel="Steps back", ylabel="R² of the recalled input")
    return finished(axes)


@picture
def separation(example):
    axes = panels()
    axes.plot(example.scales, example.independent.dominance, color=BLUE, label="independent weights")
    axes.plot(example.scales, example.symmetric.dominance, "--", color=ORANGE, label="symmetric weights")
    axes.axhline(1 / 7, color=GREY, ls=":", label="the ideal, 1/7")
    axes.set(xlabel=f"Scale of the weights, with {example.advice.iid.units} units", ylabel="Dominance ratio")
    axes.set_ylim(0, 1)
    return finished(axes)


def question(number):
    """At full length, where the page's example is cut short."""
    return narrowed(Image.open(io.BytesIO(open_questions([number])[0].png())))


def narrowed(image):
    image.thumbnail((1000, 1000))
    return image


@picture
def question_1(example):
    return question(1)


@picture
def question_2(example):
    return question(2)


@picture
def question_3(example):
    return question(3)


@picture
def question_4(example):
    return question(4)


@functools.cache
def paper_figures():
    """Those of echolet reproduce search, whose later stages they do not need."""
    options = {"method": "guided", "trials_per_stage": 125, "stop_after": "C"}
    results = {task: paper_search(task, paper_space(), 100, path=task, **options) for task in PAPER}
    return Reproduction(results, None, None).figures()


def paper_figure(number):
    write_chart(paper_figures()[number], "figure.png")
    return narrowed(Image.open("figure.png"))


@picture
def figure_5(example):
    return paper_figure(5)


@picture
def figure_6(example):
    return paper_figure(6)


@picture
def conversion(example):
    axes = panels()
    axes.plot(example.original[:80], color=GREY, label="ReservoirPy")
    axes.plot(example.converted[:80], "o", color=ORANGE, ms=3.5, label="Echolet")
    axes.set(xlabel="Step", ylabel="Prediction")
    return finished(axes)


@picture
def studio(example):
    echolet = [sys.executable, "-m", "echolet"]
    Path("runs").mkdir()
    pd.DataFrame(dict(zip("uy", map(np.ravel, narma(1500)), strict=True))).to_csv("runs/narma.csv", index=False)
    search = "tune narma.csv --target y --inputs u --units 50 --method guided --trials-per-stage 300 --stop-after A"
    subprocess.run([*echolet, *search.split(), "--out", "narma"], check=True, cwd="runs", stdout=subprocess.DEVNULL)
    server = subprocess.Popen([*echolet, "studio", "runs", "--no-browser"], stdout=subprocess.PIPE, text=True)
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1216, "height": 930})
            page.goto(server.stdout.readline().strip().replace("/?", "/steer?run=narma&"))
            page.locator(".folder").evaluate("folder => folder.remove()")
            plot = page.locator("#plot svg").bounding_box()
            for across, down, press in (0.2, 0.165, page.mouse.down), (0.262, 0.262, page.mouse.up):
                page.mouse.move(plot["x"] + across * plot["width"], plot["y"] + down * plot["height"])
                press()
            return Image.open(io.BytesIO(page.screenshot()))
    finally:
        server.terminate()


def text_above(name):
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        above, link, _ = page.read_text(encoding="utf-8").partition(f"images/{name}.png")
        if link:
            return above
    sys.exit(f"No page shows images/{name}.png. Link it below the example that it draws.")


def run_examples(text):
    names = {"__name__": "__main__"}
    for kind, title, block in BLOCK.findall(text):
        if title:
            Path(title).write_text(block, encoding="utf-8")
        elif kind == "python":
            with contextlib.redirect_stdout(io.StringIO()):
                exec(block, names)
        elif kind == "sh":
            for line in CALL.findall(block):
                command = [sys.executable, "-m", "echolet", *shlex.split(line, comments=True)]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return SimpleNamespace(**names)


def main(names):
    if unknown := set(names) - set(PICTURES):
        sys.exit(f"There is no picture named {min(unknown)}. Choose from {', '.join(PICTURES)}.")
    plt.switch_backend("agg")
    plt.rcParams.update(STYLE)
    for name in names or PICTURES:
        path = ROOT / "docs" / "images" / f"{name}.png"
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            image = PICTURES[name](run_examples(text_above(name)))
            image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)
        print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main(sys.argv[1:])
