"""Saving any chart as a file."""

from pathlib import Path

from matplotlib.figure import Figure

from echolet._support.files import PathLike, write_bytes, write_text
from echolet._support.outputs import check_not_of_a_run
from echolet.charts.chart import chart_html, check_chart, picture
from echolet.charts.embedding import whole_page


def check_chart_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf", ".html"):
        raise ValueError(f"Cannot draw a chart into {path}: the name must end in .png, .svg, .pdf or .html.")
    check_not_of_a_run(path)


def write_chart(chart: Figure, path: PathLike) -> Path:
    """Save a chart as PNG, SVG, PDF or HTML, by the end of the name, and return the path. It needs no network."""
    check_chart_path(path)
    check_chart(chart)
    kind = Path(path).suffix.lower()[1:]
    if kind == "html":
        write_text(path, whole_page(getattr(chart, "title", ""), chart_html(chart)))
    else:
        write_bytes(path, picture(chart, kind))
    return Path(path)
