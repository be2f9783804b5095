"""A search as an Optuna study."""

import math
import numbers
from typing import Any

import pandas as pd

from echolet._support.checks import import_extra
from echolet.runs.distributions import Choice, Distribution
from echolet.runs.setup import Setup

_NOTED = ("trial", "r2", "loss_error", "instances", "status", "stage", "seconds", "error")
_ABSENT = object()


def to_optuna(table: pd.DataFrame, setup: Setup) -> Any:
    """The trials as a study in memory, in their order. The other columns become user attributes.

    Optuna plots only complete trials, so a screened trial counts as complete. It is pruned only if its partial score
    is as low as the best full one, which keeps ``study.best_trial`` among the fully scored.
    """
    optuna = import_extra("optuna", "optuna", "to_optuna")
    states = optuna.trial.TrialState
    table = table[table.status != "waiting"]
    noted = [*_NOTED, *table.columns[table.columns.get_loc("elapsed") + 1 :]]  # with any further measures
    columns, distributions = {}, {}
    for name in table.columns[: table.columns.get_loc("loss")]:
        columns[name], distributions[name] = _converted(optuna, table[name].tolist(), setup.space.get(name))
    best = table.loss[table.status == "complete"].min()
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # it would announce the study's random name
    try:
        study = optuna.create_study(direction="minimize")
    finally:
        optuna.logging.set_verbosity(verbosity)
    study.set_user_attr("loss", setup.loss_name)
    for position, row in enumerate(table.reset_index().to_dict("records")):
        params = {name: values[position] for name, values in columns.items() if values[position] is not _ABSENT}
        failed = row["status"] == "failed"
        state = states.PRUNED if row["status"] == "screened" and row["loss"] <= best else states.COMPLETE
        trial = optuna.trial.create_trial(
            state=states.FAIL if failed else state,
            value=None if failed else row["loss"],
            params=params,
            distributions={name: distributions[name] for name in params},
            user_attrs={name: row[name] for name in noted if not _blank(row[name])},
        )
        study.add_trial(trial)
    return study


def _blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def _label(value: Any) -> Any:
    """Optuna's categories are single values, so a list becomes its text."""
    if isinstance(value, list | tuple):
        return repr(list(value))
    if _blank(value):
        return None
    return value if isinstance(value, str | int | float) else repr(value)


def _converted(optuna: Any, values: list[Any], given: Distribution | None) -> tuple[list[Any], Any]:
    """A column's values and a distribution that holds them all, since a guided search reaches beyond its space."""
    known = given.examples() if given else [value for value in values if not _blank(value)]
    if not known or not all(map(_is_number, known)):
        choices = list(dict.fromkeys(map(_label, [*known, *(value for value in values if not _blank(value))])))
        # The table holds None as NaN and may hold an integer as a float. Looking them up restores both.
        own = {choice: choice for choice in choices}
        labels = [own.get(_label(value), _ABSENT) for value in values]
        return labels, optuna.distributions.CategoricalDistribution(choices or [None])
    reach = [*known, *filter(_is_number, values)]
    low, high = min(reach), max(reach)
    ranged = given is not None and not isinstance(given, Choice)
    log = low > 0 and (given.logarithmic if given and ranged else high >= 10 * low)
    whole = not given or all(isinstance(value, int) for value in known)
    kind = int if whole and all(float(value).is_integer() for value in reach) else float
    family = optuna.distributions.IntDistribution if kind is int else optuna.distributions.FloatDistribution
    return [kind(value) if _is_number(value) else _ABSENT for value in values], family(kind(low), kind(high), log=log)
