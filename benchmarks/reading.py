"""Reading clean files of a million rows, beside pandas.read_csv: taskset -c 0 python benchmarks/reading.py

Without taskset, pandas would use every core, while common.py holds Echolet's reader to one.
"""

import functools
import tempfile
from pathlib import Path

from common import best_seconds, print_machine, print_table

# isort: split
import numpy as np
import pandas as pd

import echolet as el

ROWS = 1_000_000


def measured(name, table, folder):
    table.to_csv(file := Path(folder, "table.csv"), index=table.index.name is not None)
    readers = {"Echolet": el.read_series, "pandas": pd.read_csv}
    seconds = best_seconds({own: functools.partial(read, file) for own, read in readers.items()})
    return {"File": name, **seconds, "Ratio": seconds["Echolet"] / seconds["pandas"]}


if __name__ == "__main__":
    print_machine()
    times = pd.date_range("2000", periods=ROWS, freq="min", name="time")
    table = pd.DataFrame(np.random.default_rng(0).normal(50, 10, (ROWS, 3)).round(3), times, list("abc"))
    tables = {
        "ISO times and three columns": table,
        "The same, day first": table.set_axis(times.strftime("%d.%m.%Y %H:%M")),
        "Three columns": table.reset_index(drop=True),
        "One column": table[["a"]].reset_index(drop=True),
    }
    with tempfile.TemporaryDirectory() as folder:
        print_table(measured(name, own, folder) for name, own in tables.items())
