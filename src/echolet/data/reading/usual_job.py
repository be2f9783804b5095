"""What a table is most likely for, judged by its blanks and its step. It is a first offer, for a user to change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_SPARSE, _FULL = 0.5, 0.9  # shares of the rows that have a value: a column to estimate, and one to estimate it from
_ROWS_A_STEP = 10  # of history, for each step of the horizon
_UNDATED_HORIZON = 10
_LONGEST_DAY = 96  # rows that are forecast, of a series with several a day
_HORIZONS = {
    300: 5,
    80: 4,
    27: 12,
    6: 13,
    1: 14,
}  # from so many days a row: 5 years, a year, a year, a quarter, 2 weeks


@dataclass(frozen=True)
class UsualJob:
    task: str  # "forecast" or "regress"
    target: str
    drivers: list[str]  # of a forecast, they are known ahead
    horizon: int


def usual_job(frame: pd.DataFrame, target: str | None = None) -> UsualJob:
    """A column that is seldom measured is estimated. Otherwise the one that ends first is forecast.

    >>> usual_job(pd.DataFrame({"price": range(42), "sales": [*range(40), None, None]}))
    UsualJob(task='forecast', target='sales', drivers=['price'], horizon=2)
    """
    known = frame.select_dtypes("number").dropna(axis=1, how="all").notna()
    if known.empty:
        raise ValueError("The table has no column with numbers in it.")
    shares, most = known.mean(), max(len(frame) // _ROWS_A_STEP, 1)
    usual = min(_horizon(frame.index), most)
    if target not in known and shares.min() < _SPARSE and shares.max() > _FULL:
        return UsualJob("regress", shares.idxmin(), list(shares.index[shares > _FULL]), usual)
    blank_ends = pd.Series(known.to_numpy()[::-1].argmax(axis=0), known.columns)
    chosen = target if target is not None and target in known else blank_ends.idxmax()
    ahead = list(frame.columns[frame.iloc[-1].notna()]) if blank_ends[chosen] else []
    return UsualJob("forecast", chosen, ahead, min(int(blank_ends[chosen]), most) if ahead else usual)


def _horizon(index: pd.Index) -> int:
    if not isinstance(index, pd.DatetimeIndex) or len(index) < 2:
        return _UNDATED_HORIZON
    days = float(np.median((index[1:] - index[:-1]) / pd.Timedelta(days=1)))
    return next((steps for least, steps in _HORIZONS.items() if days >= least), min(round(1 / days), _LONGEST_DAY))
