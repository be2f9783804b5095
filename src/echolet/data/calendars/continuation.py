"""Bringing a series up to date."""

import numpy as np
import pandas as pd

EVIDENCE = 8  # equal undated rows that show an overlap in any series
_CHANCE = 1e-5  # fewer show one if they are less likely than this to come again by themselves


def continued(earlier: pd.DataFrame, newer: pd.DataFrame, cut: bool = False) -> pd.DataFrame:
    """The rows of both. ``newer`` may repeat some or all of ``earlier``, or hold only new rows.

    Their labels are of one kind, and the newer value wins. If ``cut``, the result ends where ``newer`` does.
    """
    if newer.index.max() < earlier.index[0]:
        raise ValueError(
            f"The new data ends at {newer.index.max()}, before the fitted data begins at {earlier.index[0]}."
        )
    whole = newer.combine_first(earlier)[list(earlier.columns)].rename_axis(earlier.index.name)
    return whole.loc[: newer.index.max()] if cut else whole


def continued_by_position(earlier: pd.DataFrame, newer: pd.DataFrame, cut: bool = False) -> pd.DataFrame:
    """Likewise without labels. The rows are new unless they begin by repeating some of ``earlier``."""
    kept = len(earlier) - _overlap(earlier.to_numpy(), newer.to_numpy())
    later = earlier.iloc[len(earlier) if cut else kept + len(newer) :]
    return pd.concat([earlier.iloc[:kept], newer, later], ignore_index=True)


def _overlap(earlier: np.ndarray, newer: np.ndarray) -> int:
    """The longest end of ``earlier`` that ``newer`` begins with."""
    for start in map(int, np.flatnonzero(_equal_rows(earlier, newer[0]))):
        end = len(earlier) - start
        shared = newer[:end]
        if not _equal_rows(earlier[start : start + len(shared)], shared).all():
            continue
        if len(shared) >= min(EVIDENCE, len(earlier)):
            return end
        if len(shared) == end and _chance_of_repeat(earlier, end) < _CHANCE:
            return end
    return 0


def _chance_of_repeat(rows: np.ndarray, count: int) -> float:
    """That the last ``count`` rows come again at once, going by how often a row equalled the one so far before it."""
    equal = _equal_rows(rows[count:], rows[:-count])
    share = (equal.sum() + 1) / (len(equal) + 1)
    distinct = len(pd.DataFrame(rows[-count:]).drop_duplicates())  # a value that is stuck counts once
    return float(share**distinct)


def _equal_rows(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.isclose(rows, others, rtol=1e-9, atol=0, equal_nan=True).all(axis=1)
