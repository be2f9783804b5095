"""The studio on a large run, and its cost to a search: python benchmarks/studio.py [ROUNDS]

It needs the studio extra, Playwright and Chromium. Each round searches for 30 s watched, and for 30 s unwatched.
"""

import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from common import print_machine, print_table
from playwright.sync_api import sync_playwright

import echolet as el
from echolet.search import LogUniform

TRIALS, PARAMETERS, SECONDS = 50_000, 5, 30
PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
# Drags over a whole panel, and gives the milliseconds from each move to the end of its frame.
DRAG = """async () => {
  const chart = document.querySelector("#plot .echolet-chart"), svg = chart.querySelector("svg"), times = [];
  const [left, top, width, height] = JSON.parse(chart.querySelector("script").textContent).panels[1].box;
  const send = (name, share) => {
    const { x, y } = new DOMPoint(left + share * width, top + share * height).matrixTransform(svg.getScreenCTM());
    svg.dispatchEvent(new PointerEvent(name, { bubbles: true, clientX: x, clientY: y }));
  };
  send("pointerdown", 0.01);
  for (let step = 1; step <= 40; step++) {
    const start = performance.now();
    send("pointermove", step / 40);
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    times.push(performance.now() - start);
  }
  send("pointerup", 1);
  return times;
}"""


def others_seconds():
    """The processor time of the server and the browser."""
    return sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))


def timed(work):
    """The least of three: on the clock, and of the processor."""
    times = []
    for _ in range(3):
        start, used = time.perf_counter(), time.process_time() + others_seconds()
        work()
        times.append((time.perf_counter() - start, time.process_time() + others_seconds() - used))
    return [min(each) for each in zip(*times, strict=True)]


def opening(folder, page, origin):
    space = {f"x{k}": LogUniform(0.01, 100) for k in range(PARAMETERS)}
    run = folder / "large"

    def objective(params, seed):
        return 0.1 + sum(math.log10(value) ** 2 for value in params.values())

    def open_view(view):
        os.utime(run / "run.sqlite")  # or the server would still have the run
        page.goto(f"{origin}/{view}?run=large")
        page.locator(".chart svg").first.wait_for()
        page.evaluate(PAINTED)

    el.minimize(objective, space, method="random", trials=TRIALS, path=run)
    peer = timed(lambda: el.load_run(run).report(folder / "report.html"))
    works = {"load_run and the report": peer, "Result": timed(lambda: open_view("run"))}
    works["Search"] = timed(lambda: open_view("search"))
    print_table(
        {"Opening": name, "Seconds": clock, "Ratio": clock / peer[0], "Processor seconds": used}
        for name, (clock, used) in works.items()
    )
    frames = page.evaluate(DRAG)
    print(f"\nA drag's frame takes {statistics.median(frames):.0f} ms, and at most {max(frames):.0f} ms.")


def watching(folder, page, origin, name, watched):
    def search(seconds):
        model = el.ESNRegressor(el.Reservoir(200))
        return el.tune(model, *el.data.narma(5000), method="random", seconds=seconds, path=folder / name).trials

    search(1)
    page.goto(f"{origin}/search?run={name}" if watched else "about:blank")
    start, used = time.perf_counter(), others_seconds()
    trials = search(SECONDS)
    share = (others_seconds() - used) / (time.perf_counter() - start) / os.cpu_count()
    rate = len(trials) / trials.elapsed.max()
    return {"Search": name, "Trials a second": rate, "Studio and browser, % of the processor": 100 * share}


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        words = [sys.executable, "-m", "echolet", "studio", scratch, "--no-browser", "--port=0"]
        server = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(address := server.stdout.readline().strip())
            page.goto("about:blank")
            origin = address.partition("/?")[0]
            opening(Path(scratch), page, origin)
            print_table(
                watching(Path(scratch), page, origin, f"{'watched' if watched else 'unwatched'}-{round}", watched)
                for round in range(int(sys.argv[1]) if sys.argv[1:] else 1)
                for watched in (False, True)
            )
        finally:
            server.terminate()
