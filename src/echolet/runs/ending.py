"""Whether a search was still improving when it stopped."""

import math

import pandas as pd

from echolet._support.text import counted
from echolet.runs.distributions import Choice
from echolet.runs.space import Space

# What a method knows of its end: that progress had ended, that a user's budget cut it off at its start, or neither.
CONVERGED, UNREFINED, OPEN = "converged", "unrefined", "open"

_LATE = 4  # the last trials, one in so many, show whether it still gains
_FEWEST_TRIALS = 8
_GAIN = 0.05  # of the loss. Less is within the luck of the instances.
_GAIN_OF_SPREAD = 0.01  # of the way from the median trial to the best, since a loss near 0 always gains a large share


def still_improving(ending: str, trials: pd.DataFrame, losses: pd.Series, space: Space) -> str | None:
    """A sentence if it was. ``losses`` are those of the trials that may be chosen, by their numbers."""
    if ending == CONVERGED or _is_exhausted(trials, space):
        return None
    if ending == UNREFINED:
        reason = f"a budget of {counted(len(trials), 'trial')} ended it before it had refined the best"
    else:
        late = trials.index[len(trials) - len(trials) // _LATE :]
        before, best = losses.drop(late, errors="ignore").min(), losses.min()
        least = max(_GAIN * abs(before), _GAIN_OF_SPREAD * (losses.median() - best))
        if len(trials) < _FEWEST_TRIALS or not before - best > least:
            return None
        reason = f"its last {len(late):,} trials lowered the best loss from {before:.3g} to {best:.3g}"
    return f"The search was still improving when it stopped: {reason}. More trials may do much better."


def _is_exhausted(trials: pd.DataFrame, space: Space) -> bool:
    count = math.prod(len(each.values) if isinstance(each, Choice) else math.inf for each in space.values())
    return count <= len(trials) and count <= len(trials[list(space)].astype(str).drop_duplicates())
