"""Training a driven ensemble in generations, each of which listens most to the inputs that served the one before.

A member's readout is ridge regression on its states and on the inputs. The rows are cut into blocks, and each block is
estimated by readouts that were trained on the others. Those held-out estimates choose the ridge, tell which inputs
matter, and weigh the rows for the next generation.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.driven import DrivenEnsemble, Members
from echolet.readouts.ridge import GramSums
from echolet.reservoirs import Reservoir
from echolet.reservoirs.lanes import full_batches

_BLOCKS = 5
_RIDGES = 10.0 ** np.arange(-6, 0.1, 0.5)  # for each row
_TOLERANCE = 1e-3  # of rounding in a readout
_HELD_BYTES = 200e6  # of states at a time
_SUMMED_ROWS = 1024  # at a time
_PROBED_ROWS = 3000  # at which an input's effect is measured
_UNPROVEN = 0.02  # of an input's effect, which counts although the held-out rows do not bear it out
_RESTING_ROWS = 500  # that a unit's mean is taken over
_PAIRED = 400  # inputs at most, for their products to be looked at
_STRETCHES = 30  # of those rows, whose scatter tells what is chance
_SECOND_CHANCE = 0.06  # of all relevance, which is shared out equally so that a dropped input can return

Reweighting = Callable[[Array], Array]  # from held-out estimates to the weight of each row


@dataclass(frozen=True)
class Recipe:
    units: int = 400
    generations: int = 3  # that are kept
    scouts: int = 2  # earlier generations, which only find the inputs that matter
    scout_units: int = 120
    size: int = 4  # members in a generation
    slots: int = 48
    inputs_per_unit: int = 3
    spectral_radius: float = 0.3
    bias: float = 1.7
    least_leak: float = 0.15  # the leak rates are even in their logarithm from this to 1,
    prompt: float = 0.5  # except in this share of the units, whose rate is 1
    scatter: float = 0.2  # the deviation of the logarithm of a slot's scale
    focus: float = 1.5  # an input's share of the slots is its effect to this power
    gain: float = 1.0  # the usual scale of a slot
    linear: int | None = None  # the first inputs, which the readouts see too. None is all.


@dataclass(frozen=True)
class Rows:
    """Both the inputs and the target are standardised, and NaN marks a row to leave out."""

    inputs: Array
    target: Array
    starts: Array | None = None  # of records, which then begin with each unit at its mean and not at zero
    weights: Array | None = None


class Training(NamedTuple):
    ensemble: DrivenEnsemble
    held_out: Array  # its estimate at each row
    effects: Array  # the size of each input's
    rest: Array  # (members, units): the states that it starts from
    without_last: DrivenEnsemble  # with readouts that have not seen the last block,
    last_block: int  # which begins at this row
    sums: list[tuple[GramSums, float]]  # and the ridge of each member, for rows [1, states, inputs, target]
    spread: Array  # that multiplies the inputs in the last generation's sums


class _Readouts(NamedTuple):
    """One member's."""

    final: Array  # for rows [1, states, inputs]
    without_last: Array
    sums: tuple[GramSums, float]
    held_out: Array  # the estimate at each row
    effects: Array  # (probed rows, inputs): each input's part in those estimates, to first order


def train_driven(
    rows: Rows,
    reweigh: Reweighting,
    recipe: Recipe,
    random: np.random.Generator,
    prior: Array,
    favour: Array | float = 1.0,
) -> Training:
    """``prior`` is the size that each input's effect is first taken to have. ``favour`` always multiplies its share."""
    inputs, target = rows.inputs, rows.target
    given = np.where(np.isnan(target), 0.0, 1.0 if rows.weights is None else rows.weights)
    known = given > 0
    probed = np.flatnonzero(known)[:: 1 + known.sum() // _PROBED_ROWS]
    weights, effects, bounds = given / given[known].mean(), prior, block_bounds(known, rows.starts)
    scouts, kept = (_wiring(units, recipe, random) for units in (recipe.scout_units, recipe.units))
    generations, readouts = [], []
    for wiring in [scouts] * recipe.scouts + [kept] * recipe.generations:
        members = _drawn(wiring, _shares(effects, favour, recipe), recipe, random)
        spread = _spread(effects, recipe)[: recipe.linear]
        own = list(_trained(members, dataclasses.replace(rows, weights=weights), spread, bounds, probed))
        held_out = np.mean([each.held_out for each in own], axis=0)
        parts = np.mean([each.effects for each in own], axis=0)
        errors = (target - held_out)[probed]
        rises = _proven(parts, errors, weights[probed]) + _missed(inputs[probed], errors, weights[probed]) + 1e-30
        effects = np.sqrt(rises / rises.sum() + _SECOND_CHANCE / len(rises))
        weights = np.where(known, given * reweigh(held_out), 0)
        weights /= weights[known].mean()
        if wiring is kept:
            generations.append(members)
            readouts += own
    members, relevance = Members.joined(generations), _shares(effects, favour, recipe)
    return Training(
        ensemble=_averaged(members, [each.final for each in readouts], relevance),
        held_out=np.mean([each.held_out for each in readouts], axis=0),
        effects=effects,
        rest=_rest(members, rows, probed),
        without_last=_averaged(members, [each.without_last for each in readouts], relevance),
        last_block=int(bounds[-1]),
        sums=[each.sums for each in readouts],
        spread=spread,
    )


def block_bounds(known: Array, starts: Array | None) -> Array:
    """The first rows of all blocks but the first. With records enough, none is cut."""
    counts = np.cumsum(known)
    bounds = np.searchsorted(counts, np.linspace(0, counts[-1], _BLOCKS + 1)[1:-1])
    if starts is None or len(starts) < _BLOCKS:
        return bounds
    nearest = starts[np.abs(starts - bounds[:, None]).argmin(axis=1)]
    return nearest if (np.diff([0, *(counts - known)[nearest], counts[-1]]) > 0).all() else bounds


def _averaged(members: Members, readouts: list[Array], relevance: Array) -> DrivenEnsemble:
    intercepts, coef, linear = np.hsplit(np.array(readouts), [1, 1 + members.units])
    linear = np.pad(linear.mean(axis=0), (0, len(relevance) - linear.shape[1]))
    return DrivenEnsemble(members, coef / len(readouts), linear, float(intercepts.mean()), relevance)


def _rest(members: Members, rows: Rows, probed: Array) -> Array:
    if rows.starts is None:
        return np.zeros(members.leaks.shape)
    slots = np.moveaxis(members.slots(rows.inputs[probed[:: 1 + len(probed) // _RESTING_ROWS]], slice(None)), -1, 0)
    heard = (slots * members.scales[:, None]) @ members.weights.input.T
    return np.tanh(heard + members.bias * members.weights.bias).mean(axis=1)


def _wiring(units: int, recipe: Recipe, random: np.random.Generator) -> Reservoir:
    reservoir = Reservoir(
        units,
        topology="ring",
        spectral_radius=recipe.spectral_radius,
        bias_scaling=recipe.bias,
        inputs_per_unit=recipe.inputs_per_unit,
        random_state=int(random.integers(2**31)),
    )
    return reservoir.fit(np.zeros((1, recipe.slots)))


def _shares(effects: Array, favour: Array | float, recipe: Recipe) -> Array:
    shares = favour * effects**recipe.focus
    return shares / shares.sum()


def _spread(effects: Array, recipe: Recipe) -> Array:
    """The prior deviation of each input's linear weight, which is 1 for the one that matters most."""
    return (effects / effects.max()) ** recipe.focus


def _drawn(wiring: Reservoir, shares: Array, recipe: Recipe, random: np.random.Generator) -> Members:
    """Each input gets its share of a member's slots, to within one slot."""
    heard = []
    for _ in range(recipe.size):
        order = random.permutation(len(shares))
        marks = (np.arange(recipe.slots) + random.random()) / recipe.slots
        heard.append(random.permutation(order[np.searchsorted(np.cumsum(shares[order])[:-1], marks)]))
    slots, units = (recipe.size, recipe.slots), (recipe.size, wiring.units)
    scales = recipe.gain * random.choice([-1.0, 1.0], slots) * random.lognormal(0, recipe.scatter, slots)
    leaks = np.where(random.random(units) < recipe.prompt, 1.0, recipe.least_leak ** random.random(units))
    gains = wiring.network_.gains
    return Members(wiring.fitted_.weights, gains.recurrent, gains.bias, np.array(heard), scales, leaks)


def _trained(members: Members, rows: Rows, spread: Array, bounds: Array, probed: Array) -> Iterator[_Readouts]:
    """The first member chooses the ridge."""
    inputs, weights, edge = rows.inputs, rows.weights, 1 + members.units
    assert weights is not None
    count, width = len(inputs), edge + len(spread) + 1
    blocks = list(itertools.starmap(slice, itertools.pairwise([0, *bounds.tolist(), count])))
    records = list(
        itertools.starmap(slice, itertools.pairwise([*([0] if rows.starts is None else rows.starts), count]))
    )
    ridges, rest = _RIDGES * weights.sum(), _rest(members, rows, probed)
    factors = np.append(np.ones(edge), spread)
    batches = list(full_batches(len(members), int(_HELD_BYTES / (8 * count * width))))
    shared = np.ones((max(batch.stop - batch.start for batch in batches), count, width))  # the batches use it in turn
    shared[:, :, edge:] = np.column_stack([inputs[:, : len(spread)] * spread, np.nan_to_num(rows.target)])
    for batch in batches:
        tables = shared[: batch.stop - batch.start]
        for record in records:
            lanes = members.lanes(batch, rest[batch])
            lanes.record(members.slots(inputs[record], batch), np.arange(record.start, record.stop), tables, column=1)
        for member, table in enumerate(tables, batch.start):
            ridges, whole, by_block = _solved([_sums(table[block], weights[block]) for block in blocks], ridges)
            held_out = np.concatenate([table[block, :-1] @ own for block, own in zip(blocks, by_block, strict=True)])
            coef = by_block[np.searchsorted(bounds, probed, "right")]
            by_slot = ((1 - table[probed, 1:edge] ** 2) * coef[:, 1:edge]) @ members.weights.input
            slopes = by_slot @ (
                (members.heard[member, :, None] == np.arange(inputs.shape[1])) * members.scales[member, :, None]
            )
            slopes[:, : len(spread)] += coef[:, edge:] * spread
            final, sums = whole.solve(ridges, _TOLERANCE)[0, 0], (whole, float(ridges[0]))
            yield _Readouts(final * factors, by_block[-1] * factors, sums, held_out, slopes * inputs[probed])


def _sums(table: Array, weights: Array) -> GramSums:
    sums = GramSums(np.zeros((table.shape[1],) * 2, order="F"), 1)
    weighed = np.flatnonzero(weights)
    for first in range(0, len(weighed), _SUMMED_ROWS):
        rows = weighed[first : first + _SUMMED_ROWS]
        sums.add(table[rows] * np.sqrt(weights[rows, None]))
    return sums


def _solved(blocks: list[GramSums], ridges: Array) -> tuple[Array, GramSums, Array]:
    """The best of the ridges alone, the sums of all rows, and for each block the readout of the others."""
    whole = GramSums.merged(blocks)
    others = [GramSums(whole.matrix - block.matrix, 1).solve(ridges, _TOLERANCE) for block in blocks]
    errors = sum(block.squared_errors(own)[:, 0] for block, own in zip(blocks, others, strict=True))
    best = int(np.nan_to_num(errors, nan=np.inf)[::-1].argmin())
    best = len(ridges) - 1 - best  # of equals, the largest
    return ridges[[best]], whole, np.array(others)[:, best, 0]


def _proven(parts: Array, errors: Array, weights: Array) -> Array:
    """For each input, the rise in the held-out squared error if its part were left out."""
    sizes = weights @ parts**2
    return np.maximum(sizes + 2 * (weights * errors) @ parts, _UNPROVEN * sizes)


def _missed(inputs: Array, errors: Array, weights: Array) -> Array:
    """For each input, the most of the squared error that its product with another would explain, beyond chance.

    An input that acts only together with another shows in no readout until a unit happens to hear both.
    """
    if inputs.shape[1] > _PAIRED:
        return np.zeros(inputs.shape[1])
    stretches = np.array_split(np.arange(len(inputs)), _STRETCHES)
    products = np.array([(inputs[rows].T * (weights * errors)[rows]) @ inputs[rows] for rows in stretches])
    chance = 2 * np.log(products[0].size) * len(stretches) * products.var(axis=0)  # the largest among so many pairs
    sizes = (inputs.T**2 * weights) @ inputs**2 + 1e-9
    return np.max(np.maximum(products.sum(axis=0) ** 2 - chance, 0) / sizes, axis=1)
