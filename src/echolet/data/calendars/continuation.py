"""Bringing a series up to date."""

import numpy as np
import pandas as pd

EVIDENCE = 8  # equal undated rows that show an overlap, where fewer could be chance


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
    starts = np.isclose(earlier, newer[0], rtol=1e-9, atol=0, equal_nan=True).all(axis=1)
    for start in map(int, np.flatnonzero(starts)):
        shared = min(len(earlier) - start, len(newer))
        same = np.allclose(earlier[start : start + shared], newer[:shared], rtol=1e-9, atol=0, equal_nan=True)
        if same and shared >= min(EVIDENCE, len(earlier)):
            return len(earlier) - start
    return 0
