"""The page of a folder of many series."""

from pathlib import Path

import pandas as pd

from echolet._support.files import PathLike, write_text
from echolet.report.page import templates
from echolet.search.many_result import ManyResult


def write_many_report(result: ManyResult, path: PathLike) -> Path:
    def cell(value: object) -> str:
        return "" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)

    table = result.table.drop(columns="error").reset_index(allow_duplicates=True)
    page = templates().get_template("many.html")
    rows = [[cell(value) for value in row] for row in table.itertuples(index=False)]
    write_text(path, page.render(verdict=result.verdict(), header=list(table.columns), rows=rows, errors=result.errors))
    return Path(path)
