"""Forecasting a series that has no history, from its attributes and from the other series."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.forecasting.baselines import BASELINES
from echolet.forecasting.bounds import limits
from echolet.forecasting.forecast import Forecast, Wanted
from echolet.forecasting.shared.as_of import AsOf
from echolet.forecasting.shared.rules import SeriesRules
from echolet.forecasting.shared.table import sampled, seed_of

Forecasts = Callable[[Array, Wanted], Iterator[tuple[int, Forecast]]]  # of the series with these numbers


def newcomer_forecasts(
    panel: AsOf, rules: SeriesRules, forecasts: Forecasts, wanted: Wanted, mean: bool
) -> Iterator[tuple[int, Forecast]]:
    """Each is a draw among its most similar *peers*, whose forecasts are scaled to the size that its attributes imply.

    So its quantiles hold the differences between series as well as their own errors.
    """
    others = np.setdiff1d(np.arange(len(panel.ids)), panel.newcomers)
    if not len(others) or not len(panel.newcomers):
        return
    attributes = np.nan_to_num(rules.static.apply(panel.static), posinf=0)
    sizes = _expected_sizes(panel, attributes, others, rules)
    peers = {number: _most_similar(panel, attributes, number, others, rules) for number in panel.newcomers.tolist()}
    made = dict(forecasts(np.unique(np.concatenate(list(peers.values()))), Wanted(paths=rules.peer_paths)))
    for number, similar in peers.items():
        if not (own := [peer for peer in similar.tolist() if peer in made]):
            continue
        factors = sizes[number] / sizes[own]
        points = np.dstack([factor * made[peer].points for peer, factor in zip(own, factors, strict=True)])
        draws = np.dstack([factor * made[peer].paths for peer, factor in zip(own, factors, strict=True)])
        low, high = limits(rules.bounds, np.array([(draws < 0).any()]))
        point, draws = (np.mean if mean else np.median)(points, axis=-1).clip(low, high), draws.clip(low, high)
        chosen = np.random.default_rng([wanted.seed or 0, seed_of(panel.ids[number])]).integers(
            draws.shape[-1], size=wanted.paths
        )
        yield (
            number,
            Forecast(
                times=panel.following(number, rules.horizon),
                points=point,
                quantiles=np.moveaxis(np.quantile(draws, wanted.levels, axis=-1), 0, -1),
                paths=draws[..., chosen],
                baselines=dict.fromkeys(BASELINES if wanted.baselines else (), point),
            ),
        )


def _most_similar(panel: AsOf, attributes: Array, number: int, others: Array, rules: SeriesRules) -> Array:
    """Of equals, an even choice by their ids."""
    distances = np.sum((attributes[others] - attributes[number]) ** 2, axis=1).round(9)
    reach = np.sort(distances)[: rules.peers][-1]
    nearer, tied = others[distances < reach], others[distances == reach]
    return np.append(nearer, tied[sampled(panel.ids[tied], rules.peers - len(nearer))])


def _expected_sizes(panel: AsOf, attributes: Array, others: Array, rules: SeriesRules) -> Array:
    """A ridge regression of the logarithm of each series' latest level. All are 1 if any level is negative."""
    values = pd.Series(panel.values, np.repeat(np.arange(len(panel.ids)), np.diff(panel.edges))).dropna()
    levels = values.groupby(level=0).tail(max(rules.horizon, rules.season)).groupby(level=0).mean().to_numpy()
    if levels.min() < 0 or not levels.any():
        return np.ones(len(attributes))
    logs = np.log(np.maximum(levels, levels[levels > 0].min() / 2))
    known = attributes[others] - attributes[others].mean(axis=0)
    weights = np.linalg.solve(known.T @ known + np.eye(known.shape[1]), known.T @ logs)
    return np.exp((attributes @ weights).clip(*(np.array([-1, 1]) * np.ptp(logs))))
