"""Saving any chart as a picture."""

from pathlib import Path
from typing import Any

import vl_convert

from echolet._support.files import PathLike, replacing
from echolet._support.outputs import check_not_of_a_run
from echolet._support.vega import NO_ENGINE, engine_starts

_RENDERERS = {
    ".png": lambda spec: vl_convert.vegalite_to_png(spec, scale=2),
    ".svg": lambda spec: vl_convert.vegalite_to_svg(spec).encode(),
    ".pdf": vl_convert.vegalite_to_pdf,
}


def check_chart_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in _RENDERERS:
        raise ValueError(f"Cannot draw a chart into {path}: the name must end in .png, .svg or .pdf.")
    check_not_of_a_run(path)


def picture(chart: Any, suffix: str) -> bytes:
    if not engine_starts():
        raise ValueError(f"No picture can be drawn, since {NO_ENGINE}.")
    return _RENDERERS[suffix](chart.to_dict(validate=False))  # type: ignore[operator]


def write_chart(chart: Any, path: PathLike) -> Path:
    """Save a chart as PNG, SVG or PDF, by the end of the name, and return the path. It needs no browser or network."""
    check_chart_path(path)
    if not hasattr(chart, "to_dict") or not hasattr(chart, "configure"):
        raise ValueError(f"chart is a {type(chart).__name__}. Pass a chart, such as progress_chart(result).")
    with replacing(path) as file:
        file.write(picture(chart, Path(path).suffix.lower()))
    return Path(path)
