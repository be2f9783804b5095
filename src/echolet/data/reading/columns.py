"""Choosing a table's columns by the names that a user typed, and making them ready for a model."""

from collections.abc import Sequence

import pandas as pd

from echolet._support.checks import suggestion
from echolet._support.text import counted, listed
from echolet.data.calendars.timeline import describe_step

ABSENT_ROWS = "absent rows"  # the key, in a table's attrs, of whether blank rows were put in for absent times
FAULTS = "faults"  # the key, in a table's attrs, of what is wrong with each column that was dropped for it
ORDERED_BY = "ordered by"  # the key, in a table's attrs, of the column of times that was dropped once it was in order


def unnumbered(frame: pd.DataFrame) -> pd.DataFrame:
    """With row numbers in place of its times, and a mark that it had some."""
    plain = frame.reset_index(drop=True)
    plain.attrs[ORDERED_BY] = frame.index.name
    return plain


def check_sound(frame: pd.DataFrame, names: Sequence[str] | None = None) -> None:
    """Raise the fault of any of these columns, or of any at all."""
    for name, fault in frame.attrs.get(FAULTS, {}).items():
        if names is None or has_name(name, names):
            raise ValueError(fault)


def _plain(name: object) -> str:
    return " ".join(str(name).split()).casefold()


def has_name(name: str, typed: Sequence[str]) -> bool:
    return _plain(name) in map(_plain, typed)


def has_any(frame: pd.DataFrame, names: Sequence[str]) -> bool:
    check_sound(frame, names)
    return not set(map(_plain, names)).isdisjoint(map(_plain, frame.columns))


def find_columns(frame: pd.DataFrame, typed: Sequence[str]) -> list[str]:
    """Case and padding do not matter. An entry that is no column's name may list several, between commas."""
    found: list[str] = []
    for name in typed:
        same = [name] if name in frame.columns else [each for each in frame.columns if _plain(each) == _plain(name)]
        if len(same) > 1:
            raise ValueError(f"{name!r} could be {' or '.join(map(repr, same))}. Type it exactly.")
        if not same:
            check_sound(frame, [name])
        if not same and "," not in name:
            raise ValueError(f"There is no numeric column {name!r}. {suggestion(name, frame.columns)}")
        found += same or find_columns(frame, name.split(","))
    return list(dict.fromkeys(found))


def find_targets(frame: pd.DataFrame, typed: Sequence[str], inputs: Sequence[str]) -> list[str]:
    """The named columns, or the only one that is not an input."""
    free = [name for name in frame.columns if name not in inputs]
    faulty = list(frame.attrs.get(FAULTS, ()))
    if not typed and (len(free) != 1 or faulty):
        names = ", ".join([*frame.columns, *faulty])
        raise ValueError(f"Name the target with --target. The numeric columns are: {names}.")
    targets = find_columns(frame, typed) or free
    if both := [name for name in targets if name in inputs]:
        raise ValueError(f"{both[0]!r} is both a target and an input, so the model would see the answer.")
    return targets


def fill_inputs(frame: pd.DataFrame, columns: Sequence[str]) -> tuple[pd.DataFrame, str | None]:
    """Each blank takes the last value before it, and rows before the first full one go. Also a sentence on that."""
    known = frame[list(columns)].notna()
    if known.to_numpy().all():
        return frame, None
    if not known.any().all():
        raise ValueError(f"The column {known.any().idxmin()!r} has no values.")
    first = int(known.to_numpy().argmax(axis=0).max())
    blanks = int((~known.iloc[first:]).to_numpy().sum())
    result = frame.copy()
    result[list(columns)] = frame[list(columns)].ffill()
    done = [f"filled {blanks:,} blank inputs with the last value before each"] if blanks else []
    if first:
        done.append(f"left out the first {first:,} rows, which have no earlier input to take")
    return result.iloc[first:], f"{listed(done).capitalize()}."


def describe(frame: pd.DataFrame) -> str:
    """Its rows, span and step in words."""
    if not isinstance(frame.index, pd.DatetimeIndex):
        return f"{counted(len(frame), 'row')} with no dates"
    span = f"{frame.index[0]} to {frame.index[-1]}".replace(" 00:00:00", "")
    return f"{counted(len(frame), 'row')} from {span}" + (
        f", {step} apart" if (step := describe_step(frame.index)) else ""
    )
