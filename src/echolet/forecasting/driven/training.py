"""Fitting the driven forecast of one channel."""

import dataclasses

import numpy as np
from numpy.random import Generator

from echolet._support.arrays import Array, known_values
from echolet.engine.driven import DrivenEnsemble
from echolet.engine.generations import Recipe, Rows, train_driven
from echolet.engine.scaling import Scaling, is_trending
from echolet.forecasting.base import transforms
from echolet.forecasting.base.forecast import BaseForecast
from echolet.forecasting.base.transforms import Transform
from echolet.forecasting.driven.correction import Correction
from echolet.forecasting.driven.forecast import DrivenForecast
from echolet.forecasting.driven.hearing import Hearing, cycles_of
from echolet.forecasting.driven.run import Run
from echolet.forecasting.past import Past

_FEWEST_ROWS, _FEWEST_HORIZONS = 250, 10  # of known values
MOST_CHANNELS = 8  # each has an ensemble of its own, and trees of its own as a baseline
_ROWS_PER_UNIT = 4
_LIKELY_DRIVERS = 8  # of more than these, each is first taken to matter less, and more generations scout for them
_SMALL_ERROR = 0.5  # of the mean one. Above it a median's errors count by their size, and below by their square.
_LEAST_SLOPE = 0.2  # of the square, in deviations of the root. A row near zero keeps some weight.
_RECENCY = 1.0  # the logarithm of the last row's weight over the first's
_SHORTFALL = 0.1  # of the total, up to which a median may stand for a mean, as where the zeros are nights
_LOG_ROOM = 100.0  # times the values of training, within which the logarithm holds
_TOP = 0.01  # of the range. A series has a capacity if this share of its values lies so near to the largest,
_FEWEST_AT_TOP, _PILE = 10, 3  # and so many, which are so many times those in the next such slice
_SIZES = Recipe(units=100, generations=1, scouts=1, scout_units=100)


def is_driven(past: Past, horizon: int) -> bool:
    """Whether there is anything to drive an ensemble, and enough rows to train one."""
    known = np.count_nonzero(~np.isnan(past.values), axis=0).min()
    has_drivers = past.future.any() or "day" in cycles_of(past)
    enough = known >= max(_FEWEST_ROWS, _FEWEST_HORIZONS * horizon)
    return bool(has_drivers and enough and past.values.shape[1] <= MOST_CHANNELS)


def fit_driven(
    past: Past, channel: int, base: BaseForecast, horizon: int, generations: int, random: Generator
) -> tuple[DrivenForecast, Run]:
    """Also its held-out estimates of these rows."""
    values = past.values[:, channel]
    driven, run = _fitted(past, channel, base, horizon, generations, random, mean=False)
    medians = driven.transform.undo(run.levels + run.estimates)[: len(values)]
    if base.mean and np.nansum(values - medians) > _SHORTFALL * np.nansum(values):
        return _fitted(past, channel, base, horizon, generations, random, mean=True)
    return driven, run


def _fitted(
    past: Past,
    channel: int,
    base: BaseForecast,
    horizon: int,
    generations: int,
    random: Generator,
    mean: bool,
) -> tuple[DrivenForecast, Run]:
    given, rows = past.values[:, channel], len(past)
    transform = _transform(given, mean)
    values = transform.apply(given)
    hearing = Hearing.of(values, past, horizon, base.periods, base.local)
    hearing = dataclasses.replace(hearing, scaling=Scaling.of(hearing.inputs(values, past)[0][:rows]))
    inputs, levels = hearing.inputs(values, past)
    target = values - levels[:rows]
    target[: hearing.looks_back] = np.nan
    target[hearing.freshness(values) < 0.5] = np.nan

    def reweigh(estimates: Array) -> Array:
        """So that least squares on the transformed scale come to the least absolute error in the user's units."""
        weights = np.exp(_RECENCY * np.linspace(0, 1, rows))
        if not mean:
            sizes = np.abs(target - estimates)
            weights /= np.maximum(sizes, _SMALL_ERROR * np.nanmean(sizes) + 1e-12)
        if transform.name == "sqrt":
            weights *= np.maximum(levels[:rows] + estimates + transform.centre / transform.size, _LEAST_SLOPE)
        return weights

    drivers = len(past.future) + past.events.shape[1]
    crowd = max(1.0, drivers / _LIKELY_DRIVERS)
    prior = np.where(np.arange(inputs.shape[1]) < drivers, crowd**-0.5, 1.0)
    units = min(Recipe.units, len(known_values(target)) // _ROWS_PER_UNIT)
    scouts = Recipe.scouts + round(np.log2(crowd))
    recipe = Recipe(units, generations, scouts, min(units, Recipe.scout_units))
    ensemble, held_out, *_ = train_driven(Rows(inputs[:rows], target), reweigh, recipe, random, prior)

    run = Run(0, inputs, levels, np.pad(held_out, (0, horizon), "edge"), target - held_out, np.ones(len(inputs)))
    missed = np.where(np.isnan(target), np.nan, given - transform.undo(levels[:rows] + held_out))
    driven = DrivenForecast(
        transform=transform,
        hearing=hearing,
        ensemble=ensemble,
        correction=Correction.of(run, hearing, ensemble.relevance, robust=not mean),
        sizes=_sizes(np.column_stack([inputs[:rows], held_out]), missed, ensemble.relevance, random),
        mean=mean,
        capacity=np.inf if hearing.trending else _capacity(known_values(given)),
    )
    return driven, run


def _transform(values: Array, mean: bool) -> Transform:
    """The square root where it can be taken, or the logarithm for growth that compounds."""
    known = known_values(values)
    name = "sqrt" if not mean and "sqrt" in transforms.allowed(known) else None
    if name and known.min() > 0 and is_trending(np.log(known[:, None]))[0] and _compounds(known):
        name = "log"
    return Transform.of(name, known, True, _LOG_ROOM, _LOG_ROOM)


def _compounds(values: Array) -> bool:
    """Whether the changes of the logarithm are steadier, from the first third to the last, than those of the root."""
    first, _, last = np.array_split(values, 3)
    spreads = np.array([[np.abs(np.diff(f(part))).mean() for part in (first, last)] for f in (np.log, np.sqrt)])
    of_log, of_root = np.abs(np.diff(np.log(spreads + 1e-300)))
    return bool(of_log < of_root)


def _sizes(inputs: Array, errors: Array, relevance: Array, random: Generator) -> DrivenEnsemble:
    roots = np.sqrt(np.abs(errors)) + 1e-150
    prior = np.sqrt(np.append(relevance, relevance.max()))
    return train_driven(Rows(inputs, roots / np.nanmean(roots) - 1), np.ones_like, _SIZES, random, prior).ensemble


def _capacity(values: Array) -> float:
    width = _TOP * np.ptp(values)
    lower = values[values < values.max() - width]
    at_top = len(values) - len(lower)
    next_slice = int(np.count_nonzero(lower >= lower.max(initial=-np.inf) - width))
    piled_up = len(lower) and at_top >= max(_FEWEST_AT_TOP, _TOP * len(values), _PILE * next_slice)
    return float(values.max()) if piled_up else np.inf
