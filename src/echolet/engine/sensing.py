"""Training a soft sensor: driven ensembles that choose among their inputs at many time scales.

Each *lineage* is trained apart from the others, and in two stages. The second also hears the first one's estimate,
which stands for the state of the system: how full a well is, or how wet the ground. One lineage can settle on a slow
signal that fitted by chance, so several are averaged.
"""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.assembly import Assembly, Signals
from echolet.engine.generations import Recipe, Rows, Training, train_driven

RECIPE = Recipe(120, generations=1, scouts=1, inputs_per_unit=2, least_leak=0.003, prompt=0.3, gain=1.5)
_FIRST_SCOUTS = 2
_SPANS = (3, 10, 30, 100, 300, 1000)  # of the inputs' moving means
_ESTIMATE_SPANS = (1, 10, 100)  # and of the first stage's estimate
_RECORD_SPANS = 2  # that a record must hold
_SLOWNESS = 0.4  # a mean is favoured as its span to minus this power, since a record holds fewer independent ones
_DELAYED, _MOST_DELAYS = 24, 12  # last values that are heard: of all inputs together, and of one
_MOST_FILTERS = 600
_DELAY_FAVOUR = 0.7
_ESTIMATE_EFFECT = 0.7  # that the estimate is first taken to have, beside the largest of an input


class Lineage(NamedTuple):
    training: Training  # of its second stage
    units: Array  # that stage's numbers in the assembly, (members, units)


@dataclass(frozen=True)
class Size:
    lineages: int  # for each output
    filters: int  # of the inputs, at most
    units: int  # of a member of the second stage. One of the first has half as many.

    @classmethod
    def within(cls, most: int, lineages: int, outputs: int, units: int) -> "Size":
        """So that the whole network has at most so many units."""
        filters, members = min(most // 4, _MOST_FILTERS), RECIPE.size * 1.5
        lineages = int(np.clip((most - filters) / outputs // (members * units / 2), 1, lineages))
        room = (most - filters) / outputs / lineages - len(_ESTIMATE_SPANS)
        return cls(lineages, filters, min(units, int(room / members)))

    def room(self, outputs: int) -> int:
        """The units of all filters and stages, at most."""
        return self.filters + outputs * self.lineages * (2 * RECIPE.size * self.units + len(_ESTIMATE_SPANS))


def heard_signals(assembly: Assembly, moving: Array, record: int, most: int) -> Signals:
    """The inputs, and for the ``moving`` ones at most so many means and last values. ``record`` is a usual length."""
    parts, room = [assembly.inputs], most // max(len(moving), 1) if len(moving) else 0
    spans = [span for span in _SPANS if _RECORD_SPANS * span <= record]
    if room < len(spans):
        spans = [spans[place] for place in np.linspace(0, len(spans), room, endpoint=False).astype(int)]
    parts += [assembly.filtered(assembly.inputs[moving], span, span**-_SLOWNESS) for span in spans]
    delayed = assembly.inputs[moving]
    for _ in range(min(room - len(spans), _DELAYED // max(len(moving), 1), _MOST_DELAYS)):
        parts.append(delayed := assembly.filtered(delayed, 1, _DELAY_FAVOUR))
    return Signals.joined(parts)


def train_lineage(
    assembly: Assembly, signals: Signals, rows: Rows, recipe: Recipe, random: np.random.Generator
) -> Lineage:
    """``rows`` gives all but the inputs. Only the second stage's readouts see the assembly's inputs themselves."""
    small = dataclasses.replace(recipe, units=recipe.units // 2, scouts=_FIRST_SCOUTS, linear=0)
    first = _stage(signals, rows, small, random, np.ones(len(signals)))
    units = assembly.add_members(first.ensemble.members, signals, first.rest)
    estimate = assembly.read_out(units, first.ensemble.coef, first.ensemble.intercept, first.held_out)
    signals = Signals.joined([signals, *(assembly.filtered(estimate, span, 1.0) for span in _ESTIMATE_SPANS)])
    prior = np.append(first.effects, np.full(len(_ESTIMATE_SPANS), _ESTIMATE_EFFECT * first.effects.max()))
    second = _stage(signals, rows, dataclasses.replace(recipe, linear=assembly.channels), random, prior)
    return Lineage(second, assembly.add_members(second.ensemble.members, signals, second.rest))


def _stage(signals: Signals, rows: Rows, recipe: Recipe, random: np.random.Generator, prior: Array) -> Training:
    recipe = dataclasses.replace(recipe, scout_units=min(recipe.scout_units, max(recipe.units, recipe.slots)))
    rows = dataclasses.replace(rows, inputs=signals.values)
    return train_driven(rows, np.ones_like, recipe, random, prior, signals.favour)
