"""Drawing the diagnostics of one reservoir."""

import numpy as np
import pandas as pd

from echolet.charts.chart import Chart
from echolet.charts.parts import BLUE, GREY, Lines, log_ticks, look, thinning_note
from echolet.charts.sheet import Sheet
from echolet.diagnostics import MemoryCurve, SeparationSpectrum, TimeScales


def draw_separation(spectrum: SeparationSpectrum) -> Chart:
    """Each eigenvalue's share of the sum, by rank. Zeros are left out, having no place on a log axis."""
    curves = {"this reservoir": spectrum.eigenvalues, "with linear units": spectrum.linear_eigenvalues}
    if not spectrum.eigenvalues.any():
        raise ValueError(spectrum.meaning)
    if np.array_equal(spectrum.eigenvalues, spectrum.linear_eigenvalues):
        del curves["with linear units"]
    sheet, ranks = Sheet("Separation spectrum"), pd.RangeIndex(1, len(spectrum.eigenvalues) + 1)
    lines = Lines(sheet, ranks, "Pattern of inputs, strongest first", "Share of the separation")
    for place, (name, own) in enumerate(curves.items()):
        lines.line(name, pd.Series(own, ranks)[own > 0] / own.sum(), **look(place, [BLUE, GREY]))
    log_ticks(lines.axes)
    lines.legend()
    return sheet.finished()


def draw_memory(memory: MemoryCurve) -> Chart:
    if not len(memory.curve):
        raise ValueError(memory.meaning)
    curve = pd.Series(memory.curve)
    sheet = Sheet("Memory curve", thinning_note(curve))
    lines = Lines(sheet, curve.index, "Steps back", "Share of the input recalled")
    lines.line("share", curve, color=BLUE)
    lines.axes.fill_between(*lines.axes.lines[0].get_data(), color=BLUE, alpha=0.15, linewidth=0)
    lines.axes.set_ylim(0, 1.02)
    return sheet.finished()


def draw_time_scales(scales: TimeScales) -> Chart:
    curves = {"of the change, kept": scales.kept, "of the series' variance": scales.shares}
    sheet, spans = Sheet("Time scales"), pd.Index(scales.spans)
    lines = Lines(sheet, spans, "Changes over so many steps", "Share")
    for place, (name, own) in enumerate(curves.items()):
        lines.line(name, pd.Series(own, spans).dropna().clip(0, 1), **look(place, [BLUE, GREY]))
    lines.axes.set(xscale="log", xmargin=0.03, ylim=(-0.02, 1.02))
    lines.axes.set_xticks(spans, [f"{span:,g}" for span in spans])
    lines.axes.minorticks_off()
    lines.legend()
    return sheet.finished()
