"""The size of the report and the time to write it: python benchmarks/report.py

Each page is written by a fresh process that has loaded its result, so the time includes importing Matplotlib.
The peer is Matplotlib's own SVG of one point, in a fresh process too.
"""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from common import print_machine, print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import runs

import echolet as el

TIMED = """
import pickle, sys, time
result = pickle.load(open(sys.argv[1], "rb"))
result.best_model.forecast()  # loads the compiled kernels, as the search would have
for _ in range(2):
    start = time.perf_counter()
    {}
    print(time.perf_counter() - start)
"""
OURS = "result.report(sys.argv[2])"
PEER = "from matplotlib.figure import Figure; f = Figure(); f.gca().plot(0); f.savefig(sys.argv[2], format='svg')"


def seconds(line, result_file, page):
    """The least of three processes, for the first page and for the second."""
    call = [sys.executable, "-c", TIMED.format(line), result_file, page]
    times = [map(float, subprocess.check_output(call).split()) for _ in range(3)]
    return [min(each) for each in zip(*times, strict=True)]


def measure(name, result, folder):
    (folder / "result").write_bytes(pickle.dumps(result))
    peer, _ = seconds(PEER, folder / "result", folder / "peer.html")
    first, later = seconds(OURS, folder / "result", folder / "page.html")
    size = (folder / "page.html").stat().st_size / 1e6
    return {"Run": name, "MB": size, "First page, s": first, "Later page, s": later, "First over peer": first / peer}


if __name__ == "__main__":
    print_machine()
    co2 = el.read_series("co2")
    cases = {
        "Default, CO2": el.tune(el.ESNForecaster(horizon=52), co2, test=0.2),
        "5,000 made-up trials of 8 parameters, a million steps": runs.crowded(runs.quick(runs.wave(10**6), trials=1)),
    }
    with tempfile.TemporaryDirectory() as scratch:
        print_table(measure(name, result, Path(scratch)) for name, result in cases.items())
