"""Whether a refit is better than the model that it would replace."""

import contextlib
import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.text import counted
from echolet.daily.record import scorecard
from echolet.evaluation.scorecard import WORSE, difference_in_words
from echolet.models.running import DailyUse

_MOST_HORIZONS, _MOST_ROWS = 4, 28  # that are held out: the more of the two
_ORIGINS = 8
_NEW, _OLD = "refit", "present model"


@dataclass(frozen=True, repr=False)
class Refit:
    """Returned by ``DailyRun.refit``.

    Attributes
    ----------
    adopted : bool
        Whether the run now forecasts with the refit.
    scores : DataFrame or None
        Of the refit and of the present model on the latest rows, which neither was fitted on.
    """

    adopted: bool
    scores: pd.DataFrame | None
    finding: str

    def summary(self) -> str:
        """The comparison and what came of it, as plain text."""
        table = [] if self.scores is None else [self.scores.to_string(float_format="{:.4g}".format, na_rep="")]
        outcome = "The run now uses the refit." if self.adopted else "The present model stays, unless you force it."
        return "\n\n".join([*table, f"{self.finding} {outcome}"])

    def __repr__(self) -> str:
        return self.summary()


def judged(model: Any, force: bool) -> Refit:
    """A refit without the latest rows forecasts those beside the ``model``, and is adopted unless clearly worse."""
    old: DailyUse = model.fitted_
    if old.rows_since_fit <= old.horizon:
        return Refit(
            True, None, f"The {counted(old.rows_since_fit, 'row')} since the fit are too few for a comparison."
        )
    held = int(np.clip(old.rows_since_fit // 2, old.horizon, max(_MOST_HORIZONS * old.horizon, _MOST_ROWS)))
    earlier = copy.copy(model)
    earlier.fitted_ = old.before(held)
    new, sample = earlier.refit().fitted_, old.sampled()
    records = []
    for back in np.unique(np.linspace(old.horizon, held, _ORIGINS).astype(int)).tolist():
        with contextlib.suppress(ValueError):  # a known future was never given
            records.append(_both(new, sample.before(back)))
    if not records:
        return Refit(True, None, "The latest rows lack their known covariates, so there is no comparison.")
    card = scorecard(pd.concat(records), sample.observed(), old.estimates_mean())
    difference = card.differences().loc[_OLD]
    finding = (
        f"On the last {counted(held, 'row')}, the refit's error was {difference_in_words(f'the {_OLD}', difference)}."
    )
    return Refit(force or difference.verdict != WORSE, card.scores(), finding)


def _both(new: DailyUse, old: DailyUse) -> pd.DataFrame:
    ours, theirs = (fit.outlook(recorded=True).record for fit in (new.reading_as(old), old))
    assert ours is not None
    assert theirs is not None
    keys = ["series", "time", "step"]
    ours = ours[[*keys, "lower", "upper", "forecast"]].rename(columns={"forecast": _NEW}).assign(origin=old.as_of)
    return ours.merge(theirs[[*keys, "forecast"]].rename(columns={"forecast": _OLD}), on=keys)
