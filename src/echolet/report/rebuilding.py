"""A few lines of Python that fit the chosen model again."""

import ast
import re
import shlex
from collections.abc import Sequence
from typing import Any

from echolet._support.text import listed
from echolet.models.protocols import Forecaster, SequencePredictor
from echolet.reservoirs.functions import name_of
from echolet.runs.record import RunRecord
from echolet.runs.setup import describe_model

SWITCHES: dict[str, dict[str, object]] = {  # the options of `echolet tune` without a value, and what the reader gets
    "--overwrite": {},
    "--bidirectional": {},
    "--balanced": {},
    "--shared": {},
    "--robust": {},
    "--no-robust": {},
    "--day-first": {"day_first": True},
    "--month-first": {"day_first": False},
    "--year-first": {"year_first": True},
    "--keep-codes": {"keep_codes": True},
}


def rebuilding_lines(result: RunRecord, targets: list[str]) -> str:
    """They read the data too if a command did. After ``tune`` in Python, only the caller knows where it is."""
    fitted = result.best_model.fitted_
    arguments = fitted.fit_columns(targets)
    imports = f"from echolet import {type(result.best_model).__name__}, Reservoir"
    model = f"model = {_spread_out(ast.parse(describe_model(result.best_model), mode='eval').body)}"
    if own := _users_functions(result.best_model):
        model = f"# First define your own {listed(own)}.\n{model}"
    if result.setup.command and isinstance(fitted, SequencePredictor):
        first, *test = _reads(result.setup.command, "read_sequences")
        more = [f"more = {read}\nX, y = X + more[0], [*y, *more[1]]" for read in test]
        return "\n".join([f"{imports}, read_sequences", "", f"X, y = {first}", *more, model, "model.fit(X, y)"])
    by_id = any(word.partition("=")[0] == "--id" for word in shlex.split(result.setup.command or ""))
    if not result.setup.command or (by_id and next(iter(arguments)) == "X") or not all(arguments.values()):
        fit = f"model.fit({', '.join(arguments)})  # the data given to tune, then any separate test data"
        return f"{imports}\n\n{model}\n{fit}"
    reads = _reads(
        result.setup.command, categories=list(fitted.data.coding.levels) if isinstance(fitted, Forecaster) else []
    )
    lines = [f"{imports}, read_series", ""]
    names = ["data", "test"][: len(reads)]
    lines += [f"{name} = {read}" for name, read in zip(names, reads, strict=True)]
    if len(names) == 2 and next(iter(arguments)) == "y":  # a forecaster's test data continues its series
        lines = ["import pandas as pd", *lines, "data = pd.concat([data, test], ignore_index=data.index.dtype == int)"]
        names.pop()
    parts = [", ".join(f"{name}[{columns!r}]" for name in names) for columns in arguments.values()]
    return "\n".join([*lines, model, f"model.fit({', '.join(f'[{p}]' if len(names) > 1 else p for p in parts)})"])


def _users_functions(model: Any) -> list[str]:
    params = model.get_params()
    values = [*params.values(), *(params.get("reservoir__node_params") or {}).values()]
    return list(dict.fromkeys(name_of(value) for value in values if callable(value)))


def _spread_out(node: ast.expr, indent: str = "") -> str:
    """A call with one argument a line."""
    if not isinstance(node, ast.Call) or not node.keywords or node.args:
        return ast.unparse(node)
    inner = indent + "    "
    rows = "".join(f"{inner}{each.arg}={_spread_out(each.value, inner)},\n" for each in node.keywords)
    return f"{ast.unparse(node.func)}(\n{rows}{indent})"


def _reads(command: str, reader: str = "read_series", categories: Sequence[str] = ()) -> list[str]:
    """A call of the reader for the command's data, and one for its test file if it has one."""
    words, files = iter(shlex.split(command)[2:]), list[str]()
    options: dict[str, list[str]] = {}
    keywords: dict[str, object] = {"categories": categories} if categories else {}
    for word in words:
        name, equals, value = word.partition("=")
        if word == "--":
            files += words
        elif word in SWITCHES:
            keywords |= SWITCHES[word]
        elif word.startswith("--"):
            options.setdefault(name[2:], []).append(value if equals else next(words, ""))
        else:
            files.append(word)
    if not re.fullmatch(r"-?\d*\.?\d+%?", (test := options.get("test", ["0"])[-1]).strip()):
        files.append(test)
    for name, values in options.items():
        if name in ("time", "missing") or (name == "inputs" and reader == "read_sequences"):
            keywords[name] = values[0] if len(values) == 1 and name != "inputs" else values
        elif name in ("decimal", "separator", "encoding", "sheet", "header", "repeats"):
            keywords[name] = int(values[-1]) if name == "header" else values[-1]
        elif name in ("id", "target") and reader == "read_sequences":
            keywords["label" if name == "target" else name] = values[-1]
    given = [f"{name}={value!r}" for name, value in keywords.items()]
    return [f"{reader}({', '.join([repr(file), *given])})" for file in files]
