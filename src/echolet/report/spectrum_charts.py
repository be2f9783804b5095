"""Charts of one moment matrix's spectrum, and of a sweep over size, lag or scale."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.charts.parts import BLUE, ORANGE

_AXES = {"units": "Units", "lags": "Longest lag", "scale": "Scale"}
_HEIGHT = alt.Y("log:Q", title="log10 of the eigenvalue").scale(zero=False)


def spectrum_chart(eigenvalues: Array, title: str) -> Any:
    """Exact zeros have no logarithm, so the subtitle counts them."""
    positive = eigenvalues[eigenvalues > 0][::-1]
    table = pd.DataFrame({"rank": np.arange(len(positive)) + 1, "log": np.log10(positive)})
    zeros = len(eigenvalues) - len(positive)
    heading = alt.Title(title, subtitle=f"Eigenvalues that are exactly 0, not drawn: {zeros}" if zeros else "")
    rank = alt.X("rank:Q", title="Eigenvalue, largest first").axis(tickMinStep=1).scale(zero=False)
    return alt.Chart(table, title=heading, width=520, height=280).mark_line(point=True).encode(rank, _HEIGHT)


def sweep_chart(table: pd.DataFrame, over: str, title: str) -> Any:
    """The dominance ratio and the extreme eigenvalues of a ``separation_sweep``, against its column ``over``."""
    x = alt.X(f"{over}:Q", title=_AXES[over]).scale(type="log" if over == "units" else "linear", zero=False)

    def lines(curves: dict[str, pd.Series], y: alt.Y, name: str) -> Any:
        data = pd.DataFrame({over: table[over], **curves}).melt(over, var_name="curve", value_name=name).dropna()
        colour = alt.Color("curve:N", title=None, sort=list(curves)).scale(range=[BLUE, ORANGE]).legend(orient="top")
        return alt.Chart(data, width=340, height=260).mark_line(point=True).encode(x, y, colour)

    logs = np.log10(table[["max_eigenvalue", "min_eigenvalue"]].where(lambda values: values > 0))
    ratio = alt.Y("ratio:Q", title="Dominance ratio (lower is more even)").scale(domain=[0, 1])
    return alt.hconcat(
        lines({"these weights": table.dominance, "best possible": 1 / (table.lags + 1)}, ratio, "ratio"),
        lines({"largest": logs.max_eigenvalue, "smallest, if not 0": logs.min_eigenvalue}, _HEIGHT, "log"),
        title=title,
    ).resolve_scale(color="independent")
