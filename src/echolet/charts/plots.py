"""The picture that ``plot`` returns."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from echolet.charts.curves import Curves
from echolet.charts.predictions import draw_curves


def plot(panels: Sequence[Curves]) -> Any:
    """One under another."""
    return alt.vconcat(*map(draw_curves, panels)).resolve_scale(color="independent", strokeDash="independent")
