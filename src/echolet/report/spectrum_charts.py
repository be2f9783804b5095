"""Charts of one moment matrix's spectrum, and of a sweep over size, lag or scale."""

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.charts.chart import Chart
from echolet.charts.parts import BLUE, DOTS, Lines, look
from echolet.charts.sheet import Sheet

_AXES = {"units": "Units", "lags": "Longest lag", "scale": "Scale"}
_HEIGHT = "log10 of the eigenvalue"


def spectrum_chart(eigenvalues: Array, title: str) -> Chart:
    """Exact zeros have no logarithm, so a note counts them."""
    positive = eigenvalues[eigenvalues > 0][::-1]
    logs = pd.Series(np.log10(positive), pd.RangeIndex(1, len(positive) + 1))
    zeros = len(eigenvalues) - len(positive)
    sheet = Sheet(title, f"Eigenvalues that are exactly 0, not drawn: {zeros}" if zeros else "")
    lines = Lines(sheet, logs.index, "Eigenvalue, largest first", _HEIGHT)
    lines.line("log10", logs, **DOTS | {"color": BLUE, "linestyle": "-"})
    return sheet.finished()


def sweep_chart(table: pd.DataFrame, over: str, title: str) -> Chart:
    """The dominance ratio and the extreme eigenvalues of a ``separation_sweep``, against its column ``over``."""
    table, sheet = table.set_index(over, drop=False).sort_index(), Sheet(title)
    logs = np.log10(table[["max_eigenvalue", "min_eigenvalue"]].where(lambda values: values > 0))
    panels = {
        "Dominance ratio (lower is more even)": {
            "these weights": table.dominance,
            "best possible": 1 / (table.lags + 1),
        },
        _HEIGHT: {"largest": logs.max_eigenvalue, "smallest, if not 0": logs.min_eigenvalue},
    }
    for height, curves in panels.items():
        lines = Lines(sheet, table.index, _AXES[over], height)
        for place, (name, curve) in enumerate(curves.items()):
            lines.line(name, curve, **look(place))
        if over == "units":
            lines.axes.set_xscale("log")
        lines.legend()
    sheet.chart.axes[0].set_ylim(0, 1.02)
    return sheet.finished()
