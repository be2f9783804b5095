"""The levels of quantiles, and their scores."""

from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array

DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
TESTED = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)  # unless a backtest is given others
MAX_LEVELS = 1000


def check_levels(levels: Any) -> Array:
    """One level or several, in the order given."""
    given = np.ravel(levels)
    if not 0 < len(given) <= MAX_LEVELS or given.dtype.kind not in "fiu" or not ((given > 0) & (given < 1)).all():
        raise ValueError(
            f"The levels {levels!r} are not allowed: give up to {MAX_LEVELS:,} numbers between 0 and 1, "
            "such as 0.1, 0.5 and 0.9."
        )
    return pd.unique(given.astype(float))


def edges(level: float) -> Array:
    """The levels of the two quantiles that bound a central interval."""
    return np.array([(1 - level) / 2, (1 + level) / 2]).round(15)


def widest(levels: Array) -> float:
    """The level of the central interval that reaches the outermost of these."""
    return float(np.abs(2 * levels - 1).max().round(12))


def quantile_name(level: float) -> str:
    """For a column of a file."""
    return f"q{level:.12g}"


def quantile_scores(truth: Array, quantiles: Array, levels: Array) -> pd.DataFrame:
    """A row for each level, the last axis of ``quantiles``, over the values that are known in both."""
    misses = (truth[..., None] - quantiles).reshape(-1, len(levels))
    misses = misses[~np.isnan(misses).any(axis=1)]
    if not len(misses):
        misses = np.full((1, len(levels)), np.nan)
    loss = np.maximum(levels * misses, (levels - 1) * misses).mean(axis=0)
    covered = np.where(np.isnan(loss), np.nan, (misses <= 0).mean(axis=0))
    return pd.DataFrame({"loss": loss, "coverage": covered}, pd.Index(levels, name="quantile"))
