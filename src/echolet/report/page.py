"""The report: one HTML file that needs no network."""

from pathlib import Path

import altair as alt
import jinja2
import numpy as np
import pandas as pd
import vl_convert

from echolet._files import PathLike, write_text
from echolet._text import shown
from echolet.models.forecaster import ESNForecaster
from echolet.search.folder import forecast_table
from echolet.search.result import SearchResult

_DRAWN = 600  # points of a line


def _lines(result: SearchResult) -> dict[str, pd.Series]:
    """The first target: its recent past and forecast, or its truth and predictions."""
    model, comparison = result.best_model, result.comparison
    if isinstance(model, ESNForecaster):
        past = pd.DataFrame(model._fitted.history.unwrapped()).iloc[:, 0]
        ahead = forecast_table(model.forecast(), len(past)).iloc[:, 0]
        return {"observed": past.iloc[-max(100, 4 * len(ahead)) :], "forecast": ahead}
    if comparison is None:
        return {}
    pairs = {"observed": comparison.truth, "predicted": comparison.predicted}
    return {name: pd.Series(values[:, 0, 0], comparison.times) for name, values in pairs.items()}


def _chart(lines: dict[str, pd.Series]) -> str:
    thinned = {name: line.iloc[:: int(np.ceil(len(line) / _DRAWN))] for name, line in lines.items()}
    table = pd.concat(thinned, names=["series", "time"]).rename("value").reset_index()
    chart = alt.Chart(table, width=680, height=280).mark_line(strokeWidth=1.5)
    return vl_convert.vegalite_to_svg(
        chart.encode(
            alt.X("time", title=None).scale(zero=False),
            alt.Y("value", title=None).scale(zero=False),
            alt.Color("series", title=None, sort=list(lines)).scale(range=["#555555", "#0072b2"]),
        ).to_dict()
    )


def write_report(result: SearchResult, path: PathLike) -> Path:
    """Write the page for a search result, and return its path."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader("echolet.report"), autoescape=True)
    lines = _lines(result)
    page = templates.get_template("page.html").render(result=result, chart=lines and _chart(lines), shown=shown)
    write_text(path, page)
    return Path(path)
