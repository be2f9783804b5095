"""The report: one HTML file that needs no network."""

from pathlib import Path
from typing import Any

import jinja2
import markupsafe
import pandas as pd

from echolet._support.files import PathLike, write_text
from echolet._support.outputs import check_format, check_not_of_a_run
from echolet._support.text import listed, printable
from echolet.charts.embedding import page_script
from echolet.report import sections
from echolet.report.findings import Findings, findings, with_series
from echolet.runs.record import RunRecord


def _as_text(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("echolet.report"), autoescape=True, finalize=_as_text, trim_blocks=True
    )


def page(result: RunRecord, found: Findings) -> str:
    names = found.channels if len(found.channels) <= 3 else [*found.channels[:2], f"{len(found.channels) - 2:,} more"]
    parts = {
        "verdict": sections.verdict(result, found),
        "search": sections.search(result),
        "record": sections.record(result, found),
    }
    if result.setup.aims is None:  # the search of an objective has no model
        parts |= {"predictions": sections.predictions(found), "reservoir": sections.reservoir(result)}
    subject = listed(names) if result.series is None else ", ".join(filter(None, [str(result.series), listed(names)]))
    template = _templates().get_template("page.html")
    return template.render(
        subject=subject, script=markupsafe.Markup(page_script()), climate=sections.climate(found), **parts
    )


def _check_page_path(path: PathLike) -> None:
    if Path(path).is_dir():
        raise ValueError(f"{path} is a folder. Name a file for the report, such as {Path(path) / 'report.html'}.")
    check_format(path, Path(path).suffix, (".html", ".htm"))
    check_not_of_a_run(path)


def write_report(result: RunRecord, path: PathLike, *, series: Any = ()) -> Path:
    """Write the page for a search result, which may be unfinished, and return its path.

    ``series`` names one or more series of a panel, which are drawn with their forecasts.
    """
    _check_page_path(path)
    write_text(path, page(result, with_series(findings(result), result, series)))
    return Path(path)


def many_page(verdict: str, table: pd.DataFrame, errors: dict[Any, str]) -> str:
    def cell(value: object) -> str:
        return "" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)

    table = table.drop(columns="error").reset_index(allow_duplicates=True)
    page = _templates().get_template("many.html")
    rows = [[cell(value) for value in row] for row in table.itertuples(index=False)]
    return page.render(verdict=verdict, header=list(table.columns), rows=rows, errors=errors)


def write_many_report(verdict: str, table: pd.DataFrame, errors: dict[Any, str], path: PathLike) -> Path:
    """Write the page of a folder of many series, and return its path."""
    _check_page_path(path)
    write_text(path, many_page(verdict, table, errors))
    return Path(path)
