"""The Matplotlib figure that every chart is, and its forms for a file, a page and a notebook."""

import io
import threading
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from echolet.charts.embedding import Layer, fragment, page_script

_DOTS_PER_INCH = 144
_DRAWING = threading.RLock()  # Matplotlib's settings and Python's warning filters belong to the whole process
_SETTINGS: Any = {
    "svg.fonttype": "none",  # text stays text
    "svg.image_inline": True,
    "pdf.fonttype": 42,  # TrueType, which publishers ask for
    "savefig.bbox": "standard",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}


class Chart(Figure):
    """A figure that shows in a notebook by itself.

    Attributes
    ----------
    title, notes : str, list of str
        What it shows, in words.
    heading : list of Text
        The artists that write those at its top.
    layers : list of Layer
        The points that answer the pointer in a page.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.title = ""
        self.notes: list[str] = []
        self.heading: list[Text] = []
        self.heading_share = 0.0  # of the height
        self.layers: list[Layer] = []

    def draw(self, renderer: Any) -> None:
        with _DRAWING, warnings.catch_warnings():
            # There would be one for each letter, although a browser draws them all with its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return picture(self, "png")

    def _repr_html_(self) -> str:
        return f"{chart_html(self)}<script>{page_script()}</script>"


def _saved(chart: Figure, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    with _DRAWING, matplotlib.rc_context(_SETTINGS):
        chart.savefig(file, format=kind, dpi=_DOTS_PER_INCH, **options)
    return file.getvalue()


def picture(chart: Figure, kind: str) -> bytes:
    """Cut to what is drawn, so that no label is lost after a restyling."""
    return _saved(chart, kind, bbox_inches="tight")


def check_chart(chart: Any) -> None:
    if not isinstance(chart, Figure):
        raise ValueError(f"chart is a {type(chart).__name__}. Pass a chart, such as progress_chart(result).")


def chart_html(chart: Figure, *, heading: bool = True) -> str:
    """The chart as an element to put in a web page. With ``page_script()`` in that page, it answers the pointer.

    Without ``heading``, it leaves out the chart's ``title`` and ``notes``, which the page can then write itself.
    """
    check_chart(chart)
    if not isinstance(chart, Chart):
        return fragment(_saved(chart, "svg"), chart.get_suptitle(), [], 0.0)
    with _DRAWING:
        hidden = [] if heading else [text for text in chart.heading if text.get_visible()]
        try:
            for text in hidden:
                text.set_visible(False)
            svg = _saved(chart, "svg")
        finally:
            for text in hidden:
                text.set_visible(True)
    return fragment(svg, chart.title, chart.layers, 0.0 if heading else chart.heading_share)
