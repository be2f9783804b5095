"""Bringing in trials that ran elsewhere."""

import json
import numbers
from collections import Counter
from typing import Any

import pandas as pd

from echolet._support.replies import Reply
from echolet.runs.database import COLUMNS
from echolet.runs.distributions import Choice, Distribution, Integer, LogUniform, Uniform
from echolet.runs.space import Params, Space, is_fixed, restored
from echolet.runs.trial_sources import Trials
from echolet.search.objectives.ledger import IMPORTED, Ledger, Ticket

_NO_MEASURES = {*COLUMNS, "number", "start_time"} - {"r2", "seconds"}  # with Optuna's and ReservoirPy's bookkeeping
_FEWEST_IN_RANGE = 6  # distinct numbers. Fewer are taken for choices.
_LOGARITHMIC = 30  # times its lowest value, from which a range may be in decades


def _columns(trials: Trials) -> dict[str, Any]:
    """By the parameters' own names, without the prefix that Optuna's and scikit-learn's tables give them."""
    return {str(name).removeprefix("params_").removeprefix("param_"): name for name in trials.parameters}


def space_of(trials: Trials) -> Space:
    """The space that the source names, or else one that spans its values."""
    return {name: trials.space.get(name) or _spanning(trials.table[own]) for name, own in _columns(trials).items()}


def _spanning(column: pd.Series) -> Distribution:
    values = list({repr(value): value for value in column.dropna().tolist()}.values())
    if len(values) < _FEWEST_IN_RANGE or not pd.api.types.is_numeric_dtype(column):
        return Choice(values)
    low, high, middle = min(values), max(values), pd.Series(values).median()
    in_decades = low > 0 and high > _LOGARITHMIC * low and middle < ((low * high) ** 0.5 * (low + high) / 2) ** 0.5
    if all(float(value).is_integer() for value in values):
        return Integer(int(low), int(high), bool(in_decades))
    return LogUniform(low, high) if in_decades else Uniform(low, high)


def _check_numbers(table: pd.DataFrame, columns: dict[str, Any], space: Space) -> None:
    for name, each in space.items():
        values = [] if isinstance(each, Choice) else table[columns[name]].dropna()
        if words := [value for value in values if not isinstance(value, numbers.Real)]:
            raise ValueError(f"The trials give {name} as {words[0]!r}, where the space has a range of numbers.")


def bring_in(ledger: Ledger, trials: Trials, space: Space) -> int:
    """Returns how many were new. A pruned trial is left out, since its loss is not one of a whole run."""
    table = trials.table
    columns = {name: name for name in space if name in table} | _columns(trials)
    if lacking := [name for name, each in space.items() if name not in columns and not is_fixed(each)]:
        raise ValueError(f"The trials have no column for {lacking[0]}. They have {', '.join(map(str, table.columns))}.")
    _check_numbers(table, columns, space)
    unused = [name for name in table.select_dtypes("number") if name not in [columns.get(own) for own in space]]
    measured = [name for name in unused if name != trials.loss_name and name not in _NO_MEASURES]
    known, added = Counter(_content(trial.params, trial.loss) for trial in ledger.trials), 0
    for row, loss, status in zip(table.to_dict("records"), trials.loss, trials.status, strict=True):
        if status == "pruned":
            continue
        params = restored({name: _value(row, columns.get(name), each) for name, each in space.items()}, space)
        given = {name: row[name] for name in measured if isinstance(row[name], numbers.Real) and not pd.isna(row[name])}
        reply = Reply.of(given | {"loss": -loss if trials.maximize else loss}, 0.0)
        if status == "failed":
            reply = Reply.failure(row["error"] if isinstance(row.get("error"), str) else "It failed where it ran.")
        known[content := _content(params, reply.loss)] -= 1
        if known[content] < 0:
            ledger.settle(ledger.add(params, IMPORTED, Ticket([0], IMPORTED)), [reply])
            added += 1
    return added


def _value(row: Params, column: Any, each: Distribution) -> Any:
    if column is None:
        return each.quantile(0.5)
    value = row[column]
    if isinstance(value, str) and isinstance(each, Choice) and value not in each.values:  # as a file spells it
        return next((own for own in each.values if value in (str(own), json.dumps(own, default=repr))), value)
    return None if value is pd.NA else value


def _content(params: Params, loss: float) -> str:
    """To twelve digits, since a file may have rounded the last. Adding zero drops the sign of -0.0."""
    values = [*(params[name] for name in sorted(params)), loss]
    return repr([f"{float(value) + 0.0:.12g}" if isinstance(value, numbers.Real) else value for value in values])
