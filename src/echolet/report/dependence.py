"""The dependence plot of Hinaut and Trouvain (ICANN 2021): loss against each parameter, and each pair of them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from echolet._support.checks import check_flag
from echolet._support.text import counted
from echolet.charts.chart import Chart
from echolet.charts.embedding import Column, Layer
from echolet.charts.sheet import Sheet, as_label
from echolet.report import trial_marks as marks
from echolet.report.axes import Axis, label, numeral, numerals
from echolet.report.dependence_data import Dependence, Parameter, View, chosen_rows, dependence_data
from echolet.report.trial_marks import INK, SHAPES
from echolet.runs.trial_sources import R2, read_trials

_BAR = "#f6b04e"
_TINT = "#8888880f"  # behind the diagonal
_LEFT = 62  # points before the first column
_GAP = 36  # between panels
_WIDEST = 920  # of a matrix of up to eight parameters
_NARROWEST = 74  # of a panel
_BARS_HEIGHT = 48
_FAILED_AT = 1.14  # as a share of the loss axis
_SIZES = 3  # that dots come in
_SHADES = 24  # of a ramp. More would not be told apart, and would swell the images.
# Each ramp also runs from light to dark, and the first two differ along blue-yellow, which red-green blindness spares.
_LOSSES = LinearSegmentedColormap.from_list("losses", ["#c6dbef", "#8fb0d9", "#8280bd", "#54278f"], _SHADES)
_BEST = LinearSegmentedColormap.from_list("best", ["#ffe14d", "#fdae32", "#f0641e", "#c4001a"], _SHADES)
_MEASURE = LinearSegmentedColormap.from_list(
    "measure", ["#f0dc28", "#5ec962", "#21918c", "#3b528b", "#440154"], _SHADES
)
_UNKNOWN = "#bbbbbb"
_KEPT: dict[str, Any] = {"color": "#00796b", "alpha": 0.16, "linewidth": 0, "zorder": 0.5}
_KEPT_VALUE: dict[str, Any] = {"color": "#00796b", "linewidth": 1.3, "linestyle": "--"}


def dependence_plot(
    source: Any,
    *,
    stage: str | None = None,
    parameters: Sequence[str] | None = None,
    loss: str = "loss",
    score: str | None = None,
    maximize: bool | None = None,
    log: Collection[str] | None = None,
    title: str | None = None,
    colour: str | None = None,
    log_loss: bool | None = None,
    best: float | None = None,
) -> Chart:
    """How the loss depends on each parameter and on each pair, with every trial drawn.

    In a page or a notebook, hovering shows a trial, and dragging over a panel highlights the same trials in all.

    Parameters
    ----------
    source : SearchResult, DataFrame, Optuna study or path
        A path is a run folder, or the results folder of a ReservoirPy search.
    stage : str, optional
        Draw only this stage's trials. A stage of a guided search also shows the ranges that it kept.
    parameters : list of str, optional
        The columns to draw, at most 12. Unless given, the parameters that vary.
    loss, score : str
        Columns of the trials. The score, where higher is better, sets the sizes and picks the best 10%. Unless given
        it is ``r2``; without that column the loss picks them.
    maximize : bool, optional
        Whether a higher ``loss`` is better. Unless given, only for a study that maximises.
    log : list of str, optional
        The parameters with log axes. Unless given, those that were sampled so, or whose values look so.
    title : str, optional
    colour : str, optional
        A column of numbers to colour the trials by, in place of the loss.
    log_loss : bool, optional
        Whether the loss axis is logarithmic. Unless given, it is where the losses are positive and minimised.
    best : float, optional
        Cut the loss axis to this share of the trials, such as 0.2. The others stay in the panels of pairs.
    """
    trials = read_trials(source, stage=stage, loss=loss, score=score)
    if maximize is not None:
        trials = replace(trials, maximize=check_flag("maximize", maximize))
    data = dependence_data(trials, parameters, log, View(colour, log_loss, best))
    if title is None:
        where = "" if stage is None else f"Stage {label(stage)}: "
        title = f"{where}{data.loss.title} over {counted(len(trials.loss), 'trial')}"
    return _Matrix(data, title).sheet.finished()


def fills(data: Dependence) -> np.ndarray:
    """Each trial's colour, as bytes (trials, 4)."""
    if data.colour is None:
        shares = np.clip(data.shades.share(data.loss.values), 0, 1)
        colours = _LOSSES(np.nan_to_num(shares if data.trials.maximize else 1 - shares))
        colours[data.best] = _BEST(np.linspace(1, 0, len(data.best)))
    else:
        colours = _MEASURE(data.colour.share(data.colour.values))
        colours[np.isnan(data.colour.values)] = to_rgba_array(_UNKNOWN)
    colours[data.trials.status == "failed"] = to_rgba_array(INK)
    return (255 * colours).round().astype(np.uint8)


def _radius(share: Any, count: int) -> Any:
    largest = 3.6 if count <= 4 else 3.0 if count <= 6 else 2.5
    return largest * np.sqrt(0.25 + 0.75 * np.round(share * (_SIZES - 1)) / (_SIZES - 1))


class _Matrix:
    def __init__(self, data: Dependence, title: str) -> None:
        self.data, count, trials, rows = data, len(data.columns), data.trials, data.drawn
        self.side = max(min((_WIDEST + _GAP) // count - _GAP, 230 if count == 1 else 150), _NARROWEST)
        self.sheet = Sheet(title, *data.notes, width=max(_LEFT + count * (self.side + _GAP) - _GAP / 2, 340))
        failed = trials.status == "failed"
        sizes = np.where(failed, 0.5, 0.5 if data.sizes is None else data.sizes)
        chosen = np.flatnonzero(np.isin(rows, chosen_rows(trials)))
        self.dots = marks.Dots(trials.status[rows], fills(data)[rows], _radius(sizes, count)[rows], chosen, count**2)
        self.places = [
            marks.column(each.axis, each.axis.scattered(seed)[rows], parameter=True)
            for seed, each in enumerate(data.columns)
        ]
        self.loss, self.loss_ticks = data.loss, data.loss.ticks() if np.isfinite(data.loss.values).any() else {}
        if failed.any():
            self.loss = replace(data.loss, high=float(data.loss.at(_FAILED_AT)))
            self.loss_ticks[self.loss.high] = "failed"
        self.heights = marks.column(self.loss, np.where(failed, self.loss.high, data.loss.values)[rows])
        self.tips = self._tips()
        self.tallest = max((bar[2] for column in data.columns for bar in column.bars), default=0)
        self._colour_bars()
        self._key()
        for down in range(count):
            self.sheet.bottom += 20
            for across in range(count):
                self._panel(down, across)
            self.sheet.bottom += self.side + 12
        if self.tallest:
            self.sheet.bottom += 20
            for across in range(count):
                self._distribution(across)
            self.sheet.bottom += _BARS_HEIGHT + 12
        self.sheet.bottom += 24

    def _tips(self) -> list[Column]:
        data, trials, rows = self.data, self.data.trials, self.data.drawn
        best = np.isin(rows, data.best)
        status = marks.words("status", np.char.add(trials.status[rows], np.where(best, ", in the best 10%", "")))
        measures = [Column(data.loss.title, trials.loss[rows])]
        measures += [] if trials.score is None else [Column(label(trials.score_name), trials.score[rows])]
        measures += [] if data.colour is None else [marks.column(data.colour, data.colour.values[rows])]
        return [marks.trial_numbers(trials, rows), *measures, *self.places, status]

    def _axes(self, across: int, height: float, labelled: bool, named: bool) -> Axes:
        axis = self.data.columns[across].axis
        axes = self.sheet.panel(_LEFT + across * (self.side + _GAP), self.sheet.bottom, self.side, height)
        room = max(1.2 * self.side / min(len(axis.levels), 4), 30) if axis.levels else 70
        marks.lay(axes, "x", axis, self.side, self._ticks(axis) if labelled or named else None, room)
        if named:
            axes.set_xlabel(as_label(axis.title, self.side + _GAP + 6), labelpad=3)
        return axes

    def _ticks(self, axis: Axis) -> dict[float, str]:
        return axis.ticks(3 if self.side < 100 else 4)

    def _caption(self, axes: Axes, text: str, **look: Any) -> None:
        text = as_label(text, 1.2 * (self.side + _GAP))
        axes.text(0, 1 + 4 / self.side, text, transform=axes.transAxes, size="small", **look)

    def _panel(self, down: int, across: int) -> None:
        column, diagonal = self.data.columns[across], down == across
        named = down == len(self.data.columns) - 1 and not self.tallest
        axes = self._axes(across, self.side, diagonal, named)
        if diagonal:
            heights, ticks = self.heights, self.loss_ticks
            marks.lay(axes, "y", self.loss, self.side, ticks)
            self._caption(axes, f"{self.loss.title} by {column.axis.title}")
            axes.set_facecolor(_TINT)
            axes.spines[:].set_color("#888888")
            _draw_kept(axes, column)
        else:
            # The diagonal interrupts a row with its own scale, so the row's scale is given again after it.
            axis = self.data.columns[down].axis
            heights, ticks = self.places[down], axis.ticks()
            marks.lay(axes, "y", axis, self.side, ticks if across in (0, down + 1) else None, 44)
            if across == down + 1:
                self._caption(axes, axis.title, alpha=0.7)
            elif not across:
                axes.set_ylabel(as_label(axis.title, self.side + _GAP))
                axes.yaxis.set_label_coords(-46 / self.side, 0.5)
        marks.grid(axes, list(self._ticks(column.axis)), list(ticks))
        self.dots.draw(axes, self.places[across].values, heights.values, (self.side, self.side))
        self.sheet.chart.layers.append(Layer(axes, self.places[across], heights, self.tips, self.dots.colours))

    def _distribution(self, across: int) -> None:
        column, axes = self.data.columns[across], self._axes(across, _BARS_HEIGHT, labelled=True, named=True)
        counts = Axis("best 10%", np.zeros(0), 0, self.tallest, whole=True)
        marks.lay(axes, "y", counts, _BARS_HEIGHT, None if across else counts.ticks(3))
        axes.set(ylim=(0, 1.05 * self.tallest), ylabel=counts.title)
        _draw_kept(axes, column)
        bars = [[(start, 0), (start, count), (end, count), (end, 0)] for start, end, count in column.bars]
        axes.add_collection(PolyCollection(bars, facecolors=_BAR, edgecolors="white", linewidths=0.5), autolim=False)
        if column.median is not None:
            axes.axvline(column.median, color=INK, linewidth=1.3)
            words = f"{'median' if column.axis.ordered else 'commonest'} {column.axis.text(column.median)}"
            axes.text(0.5, 1.08, as_label(words, self.side + _GAP), transform=axes.transAxes, ha="center", size="small")

    def _colour_bars(self) -> None:
        sheet, left = self.sheet, _LEFT
        for ramp, axis, ticks in (ramps := _ramps(self.data)):
            if left + 230 > sheet.width and left > _LEFT:
                left, sheet.bottom = _LEFT, sheet.bottom + 46
            axes = sheet.panel(left, sheet.bottom + 18, 190, 8)
            axes.imshow(
                ramp(np.linspace(0, 1, _SHADES))[None], extent=(0, 1, 0, 1), aspect="auto", interpolation="none"
            )
            ticks = marks.spaced(ticks, axis, 190, room=190)
            axes.set_xticks(axis.share(list(ticks)), list(ticks.values()), size="small")
            axes.set(yticks=[], frame_on=False, xlim=(0, 1))
            axes.tick_params(length=2, pad=2)
            axes.text(0, 1.6, as_label(axis.title, 280), transform=axes.transAxes, size="small")
            left += 240
        sheet.bottom += 46 * bool(ramps)

    def _key(self) -> None:
        data, trials = self.data, self.data.trials
        entries: dict[str, Any] = {}
        if len(data.best) == 1 and data.colour is None:
            entries["best"] = marks.key(colour=_BEST(1.0))
        states = [state for state in SHAPES if (trials.status == state).any()]
        for state in states if states != ["complete"] else []:
            words = f"{marks.STATES[state]} ({(trials.status == state).sum():,})"
            entries[words] = marks.key(state, INK if state == "failed" else marks.GREY)
        if data.colour is not None and np.isnan(data.colour.values[trials.status != "failed"]).any():
            entries[f"no {data.colour.title}"] = marks.key(colour=_UNKNOWN)
        if data.sizes is not None and np.ptp(data.sizes):
            name = label(trials.score_name)
            for share, text in enumerate(
                [f"{R2} near 0 or less" if name == R2 else f"lowest {name}", f"highest {name}"]
            ):
                entries[text] = marks.key(radius=_radius(share, len(data.columns)))
        if len(self.dots.chosen):
            entries["chosen"] = Line2D([], [], **marks.RING)
        spans = [span for column in data.columns for span in column.kept]
        if any(start < end for start, end in spans):
            entries["range kept"] = Patch(**_KEPT)
        if any(start == end for start, end in spans):
            entries["value kept"] = Line2D([], [], **_KEPT_VALUE)
        self.sheet.legend(list(entries.values()), list(entries), _LEFT - 6)


def _draw_kept(axes: Axes, column: Parameter) -> None:
    for start, end in column.kept:
        if start < end:
            axes.axvspan(start, end, **_KEPT)
        else:
            axes.axvline(start, **_KEPT_VALUE)


def _ramps(data: Dependence) -> list[tuple[Colormap, Axis, dict[float, str]]]:
    """The colours, the titled axis and the ticks of each colour bar."""
    if data.colour is not None:
        return [(_MEASURE, data.colour, data.colour.ticks(5))]
    trials, shades = data.trials, data.shades
    ramps: list[tuple[Colormap, Axis, dict[float, str]]] = []
    scored = trials.loss[trials.status != "failed"]
    if len(scored) > len(data.best) and np.ptp(scored):
        capped = "; worst capped" if scored.min() < shades.low or scored.max() > shades.high else ""
        words = f"{shades.title}, {'higher' if trials.maximize else 'lower'} is better{capped}"
        ramps.append(
            (_LOSSES if trials.maximize else _LOSSES.reversed(), replace(shades, title=words), shades.ticks(5))
        )
    if len(data.best) > 1:
        values, name = trials.loss, shades.title
        if trials.score is not None and data.sizes is not None:
            values, name = trials.score, label(trials.score_name)
        ends = values[data.best[[-1, 0]]].tolist()
        texts = numerals([*ends, 1.0] if name == R2 else ends) if all(map(math.isfinite, ends)) else map(numeral, ends)
        ranks = Axis(f"best 10% by {name}, in order", np.zeros(0), 0, 1)
        ramps.append((_BEST, ranks, dict(zip((0.0, 1.0), texts, strict=False))))
    return ramps
