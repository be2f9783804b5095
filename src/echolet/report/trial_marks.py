"""What the charts of a search share: the trials' dots, their axes, and the keys to them."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import BboxTransformTo, IdentityTransform

from echolet._support.arrays import Array
from echolet.charts.embedding import Column
from echolet.charts.sheet import FRAME, GRID, LETTER, as_label
from echolet.report.axes import Axis, label
from echolet.runs.trial_sources import Trials

INK = "#222222"
GREY = "#6b6b6b"
STATES = {"complete": "fully scored", "screened": "only screened", "pruned": "pruned", "failed": "failed or infinite"}
PADDING = 7  # points inside a panel's frame, which keep every dot whole

_ARM = np.array([(-1, -0.65), (-0.65, -1), (0, -0.35)])
_CROSS = Path(
    np.vstack([_ARM @ np.linalg.matrix_power([[0, 1], [-1, 0]], k) for k in range(4)] + [_ARM[0]]), closed=True
)
_TRIANGLE = Path([(0, 1.15), (-1.1, -0.8), (1.1, -0.8), (0, 1.15)], closed=True)
SHAPES = {"complete": Path.unit_circle(), "screened": _TRIANGLE, "pruned": _TRIANGLE, "failed": _CROSS}

_MOST_SHAPES = 500, 3200  # trials, and dots in all panels, beyond which a panel's dots are one image
_CROWD = 1000  # trials from which the dots shrink, and the image is coarser
_SMALLEST_RADIUS = 0.75
_RIM = 0.65  # how much of a dot's colour its rim keeps
_LEAST_RIMMED = 3  # pixels of radius


@dataclass(frozen=True)
class Dots:
    """How each trial looks, with the last on top. ``colours`` are bytes (trials, 4), and ``radii`` take few values."""

    status: np.ndarray
    colours: np.ndarray
    radii: Array
    chosen: np.ndarray  # the positions that get a ring
    panels: int

    @functools.cached_property
    def _kinds(self) -> list[tuple[str, float, np.ndarray]]:
        """The status, radius and rows of each set of trials that share a shape, the uppermost last."""
        pairs = ((state, radius) for state in SHAPES for radius in np.unique(self.radii).tolist())
        kinds = [(state, r, np.flatnonzero((self.status == state) & (self.radii == r))) for state, r in pairs]
        return sorted((kind for kind in kinds if len(kind[2])), key=lambda kind: kind[2][-1])

    @functools.cached_property
    def _palette(self) -> np.ndarray:
        """Nothing, and then each trial's rim and fill."""
        rims = (self.colours * [_RIM, _RIM, _RIM, 1]).astype(np.uint8)
        return np.vstack([np.zeros((1, 4), np.uint8), np.stack([rims, self.colours], axis=1).reshape(-1, 4)])

    def draw(self, axes: Axes, x: Array, y: Array, size: tuple[float, float]) -> None:
        """The axes have their limits already, and ``size`` is theirs in points."""
        points, count = np.column_stack([x, y]), len(x)
        if count <= _MOST_SHAPES[0] and count * self.panels <= _MOST_SHAPES[1]:
            self._draw_shapes(axes, points)
        else:
            self._draw_image(axes, (axes.transScale + axes.transLimits).transform(points), size)
        if len(self.chosen):
            axes.add_line(Line2D(*points[self.chosen].T, **RING, zorder=4))

    def _draw_shapes(self, axes: Axes, points: Array) -> None:
        for state, radius, rows in self._kinds:
            rows = rows[np.isfinite(points[rows]).all(axis=1)]
            look: Any = {
                "facecolors": self._palette[2 * rows + 2] / 255,
                "edgecolors": self._palette[2 * rows + 1] / 255,
            }
            look |= {"linewidths": 0.35, "zorder": 2, "transform": IdentityTransform()}
            dots = PathCollection([SHAPES[state]], [radius**2], offsets=points[rows], offset_transform=axes.transData)
            dots.set(**look)
            axes.add_collection(dots, autolim=False)

    def _draw_image(self, axes: Axes, shares: Array, size: tuple[float, float]) -> None:
        """Each pixel takes the colour of the last trial that covers it."""
        crowding = max(len(shares) / _CROWD, 1)
        density = 2.0 if crowding == 1 else 1.5  # pixels to a point
        width, height = (round(density * side) for side in size)
        inside = (shares.min(axis=1) > 0) & (shares.max(axis=1) < 1)
        across, up = (np.where(inside[:, None], shares, 0) * [width, height]).astype(int).T
        top = np.zeros(height * width, int)
        for state, radius, rows in self._kinds:
            rows = rows[inside[rows]]
            right, above, filled = _stamp(state, density * max(radius / crowding**0.3, _SMALLEST_RADIUS))
            pixels = (up[rows] * width + across[rows])[:, None] + (above * width + right)
            np.maximum.at(top, pixels.ravel(), (2 * rows[:, None] + 1 + filled).ravel())
        image = AxesImage(axes, interpolation="none", origin="lower", zorder=2)
        image.set_data(self._palette[top.reshape(height, width)])
        drawn_for = BboxTransformTo(axes.viewLim.transformed(axes.transScale))  # so that it follows new limits
        image.set_transform(drawn_for + axes.transLimits + axes.transAxes)
        image.set_extent((0, 1, 0, 1))
        axes.add_image(image)


@functools.lru_cache(64)
def _stamp(state: str, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pixels of a dot about its centre: how far right and up each lies, and whether it is within the rim."""
    reach = math.ceil(radius)
    offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
    offsets = offsets[SHAPES[state].contains_points(offsets / radius)]
    filled = SHAPES[state].contains_points(offsets / (radius - 0.8)) | (radius < _LEAST_RIMMED)
    return offsets[:, 0], offsets[:, 1], filled


RING: dict[str, Any] = {"linestyle": "none", "marker": "o", "markersize": 11, "color": INK, "markerfacecolor": "none"}


def key(state: str = "complete", colour: Any = GREY, radius: float = 3.3) -> Line2D:
    """A dot for a legend."""
    return Line2D(
        [], [], linestyle="none", marker=SHAPES[state], markersize=2 * radius, color=colour, markeredgewidth=0
    )


def lay(axes: Axes, side: str, axis: Axis, length: float, ticks: dict[float, str] | None, room: float = 70) -> None:
    """Put ``axis`` along the side "x" or "y", which is ``length`` points long. Its labels have so much ``room``."""
    padding, own = PADDING / (length - 2 * PADDING), getattr(axes, f"{side}axis")
    if axis.log:
        getattr(axes, f"set_{side}scale")("log")
        own.set_minor_locator(ticker.NullLocator())
    getattr(axes, f"set_{side}lim")(axis.at(-padding), axis.at(1 + padding))
    own.set_visible(ticks is not None)
    if ticks is not None:
        if side == "x":
            ticks = spaced(ticks, axis, length - 2 * PADDING, room)
        own.set_major_locator(ticker.FixedLocator(list(ticks)))
        own.set_major_formatter(ticker.FixedFormatter([as_label(text, room) for text in ticks.values()]))
        own.set_tick_params(color=FRAME, length=2.5, pad=2, labelsize="small")


def spaced(ticks: dict[float, str], axis: Axis, length: float, room: float) -> dict[float, str]:
    """Without those whose labels would run into the one before."""
    kept, edge = {}, -math.inf
    for at, text in ticks.items():
        middle, half = float(axis.share(at)) * length, 0.42 * min(LETTER * len(text), room)
        if middle - half >= edge:
            kept[at], edge = text, middle + half + 1
    return kept


def grid(axes: Axes, xs: Sequence[float], ys: Sequence[float]) -> None:
    """As one line, since an artist for each would be most of a matrix's cost."""
    (left, right), (bottom, top), gap = axes.get_xlim(), axes.get_ylim(), (math.nan, math.nan)
    strokes = [[(x, bottom), (x, top), gap] for x in xs] + [[(left, y), (right, y), gap] for y in ys]
    axes.add_line(Line2D(*np.reshape(strokes, (-1, 2)).T, color=GRID, linewidth=0.7, zorder=1))


def column(axis: Axis, values: Array, parameter: bool = False) -> Column:
    return Column(axis.title, values, axis.levels, axis.whole, parameter)


def words(title: str, texts: Any) -> Column:
    distinct, places = np.unique(np.asarray(texts, str), return_inverse=True)
    return Column(title, places.astype(float), [label(text) for text in distinct.tolist()])


def trial_numbers(trials: Trials, rows: np.ndarray) -> Column:
    index = trials.table.index[rows]
    if index.dtype.kind in "iu":
        return Column("trial", index.to_numpy(float), whole=True)
    return words("trial", list(map(label, index)))
