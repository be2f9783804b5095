"""Drawing the data and a long free run alike: as attractors, or as fields."""

import numpy as np

from echolet._support.arrays import Array
from echolet.charts.chart import Chart
from echolet.charts.parts import BLUE, GREY
from echolet.charts.sheet import Sheet, as_label
from echolet.validation.climate import Climate

FIELD_CHANNELS = 8  # from so many on, the channels are drawn as a field
_POINTS = 3000  # of an attractor
_CELLS = (100, 48)  # the most steps and sites of a field
_SMOOTH = 0.9  # the correlation of one step with the next from which the points are joined
_LONGEST_DELAY = 100


def _title(kind: str, of_run: bool) -> str:
    return f"{kind} of {'a free run' if of_run else 'the data'}"


def _correlation(values: Array, lag: int) -> float:
    centred = values - values.mean()
    return float(centred[lag:] @ centred[:-lag] / (centred @ centred + 1e-300))


def draw_attractor(climate: Climate, names: list[str], of_run: bool) -> Chart:
    """The first channel against the last, or a lone one against its own past. Both charts have the same axes."""
    first, lag = climate.data[-_POINTS:, 0], 0
    if climate.data.shape[1] == 1:
        lags = range(1, max(2, min(_LONGEST_DELAY, len(first) // 4)))
        lag = next((each for each in lags if _correlation(first, each) < 0.5), 1)
    data, run = (each[-_POINTS - lag :] for each in (climate.data, climate.run))
    data, run = (np.column_stack([each[: max(len(each) - lag, 0), 0], each[lag:, -1]]) for each in (data, run))
    both, names = np.vstack([data, run]), names or ["first", "last"]
    titles = f"{names[0]}, {lag} earlier" if lag else names[0], names[-1]
    points, colour = (run, BLUE) if of_run else (data, GREY)
    sheet = Sheet(_title("Attractor", of_run), f"Its last {len(points):,} steps.")
    (axes,) = sheet.row(height=260)
    if _correlation(first, 1) > _SMOOTH and climate.verdict != "collapsed":
        axes.plot(*points.T, color=colour, linewidth=0.45)
    else:
        axes.plot(*points.T, ".", color=colour, markersize=2.5, alpha=0.7, rasterized=True)
    axes.update_datalim(both)
    axes.set(xlabel=as_label(titles[0]), ylabel=as_label(titles[1], 260))
    axes.grid(False)
    return sheet.finished()


def draw_field(climate: Climate, names: list[str], of_run: bool) -> Chart:
    """The last steps of the first sites, on the data's scale of colours."""
    steps, sites = _CELLS
    values = (climate.run if of_run else climate.data)[-steps:, :sites]
    note = f"Its last {len(values)} steps" + f", at the first {sites} sites" * (climate.data.shape[1] > sites)
    sheet = Sheet(_title("Field", of_run), f"{note}.")
    (axes,) = sheet.row(height=260)
    low, high = np.quantile(climate.data, [0.005, 0.995])
    image = axes.imshow(values.T, "PuOr_r", vmin=low, vmax=high, aspect="auto", origin="lower", interpolation="nearest")
    axes.set(xlabel="Step", ylabel="Site")
    axes.grid(False)
    sheet.chart.colorbar(image, sheet.panel(60, sheet.bottom, 180, 8), orientation="horizontal")
    sheet.bottom += 30
    return sheet.finished()
