"""The Python that does what a command of the studio does."""

from collections.abc import Mapping
from typing import Any

from echolet.report.rebuilding import SWITCHES
from echolet.runs.space import Space
from echolet.studio.commands import READING, Tune

_SEARCH: dict[str, tuple[str, Any]] = {  # by option: the argument of ``tune``, and its type
    "test": ("test", lambda text: float(text) if "." in text else int(text)),
    "method": ("method", str),
    "trials": ("trials", int),
    "seconds": ("seconds", float),
    "trials-per-stage": ("trials_per_stage", int),
    "stop-after": ("stop_after", str),
    "instances": ("instances", int),
    "seed": ("random_state", int),
    "out": ("path", str),
}
_MODEL = ("task", "target", "inputs", "future", "id", "shared", "horizon", "holidays", "units")
_READING_SWITCHES = [word.removeprefix("--") for word, keywords in SWITCHES.items() if keywords]
_TRANSLATED = {*_SEARCH, *_MODEL, *READING, *_READING_SWITCHES, "space"}
_WIDTH = 80  # characters, past which a call has an argument a line


class Code(str):
    """An argument that is written as it is."""

    def __repr__(self) -> str:
        return str(self)


def call(function: str, *positional: Any, **named: Any) -> str:
    """Named arguments that are None or empty are left out."""
    arguments = [*map(repr, positional), *(f"{name}={v!r}" for name, v in named.items() if v not in (None, [], {}))]
    if len(line := f"{function}({', '.join(arguments)})") <= _WIDTH:
        return line
    return "\n".join([f"{function}(", *(f"    {argument}," for argument in arguments), ")"])


def space_code(space: Space) -> tuple[str, Code]:
    """The line that imports its distributions, and the dict."""
    kinds = ", ".join(sorted({type(each).__name__ for each in space.values()}))
    entries = (f"        {name!r}: {each!r},".replace(", step=None)", ")") for name, each in space.items())
    return f"from echolet.search import {kinds}", Code("\n".join(["{", *entries, "    }"]))


def reading_keywords(command: Tune) -> dict[str, Any]:
    """Those of ``read_series``."""
    keywords: dict[str, Any] = {}
    for name, value in command.options:
        keywords |= SWITCHES.get(f"--{name}", {})
        if name in READING:
            values = command.all(name)
            keywords[name] = int(value or 0) if name == "header" else value if len(values) == 1 else values
    return keywords


def as_python(command: Tune, series: Mapping[str, Any]) -> str | None:
    """None for a command that says more than the studio's form can.

    ``series`` has the keywords for the reader that the command works out by itself when it forecasts.
    """
    is_plain = command.get("task") and command.get("target")
    if not is_plain or not {name for name, _ in command.options} <= _TRANSLATED:
        return None
    try:
        search = {name: kind(text) for option, (name, kind) in _SEARCH.items() if (text := command.get(option))}
        if file := command.get("space"):
            search["space"] = Code(f"el.search.read_space({file!r})")
        lines = _lines(command, series, {"test": 0.2} | search)
    except ValueError:  # such as a file for the test
        return None
    return "\n".join([*lines, "print(result.summary())"])


def _sized(command: Tune, model: str) -> str:
    return f"{model}.set_params(reservoir__units={int(units)})" if (units := command.get("units")) else model


def _lines(command: Tune, series: Mapping[str, Any], search: Mapping[str, Any]) -> list[str]:
    task, id, read = command.get("task"), command.get("id"), reading_keywords(command)
    targets, drivers = command.all("target"), command.all("inputs") + command.all("future")
    if task == "classify":
        return [
            "import echolet as el\n",
            f"X, y = {call('el.read_sequences', command.data, id=id, label=targets[0], inputs=drivers, **read)}",
            f"model = {_sized(command, 'el.ESNClassifier()')}",
            f"result = {call('el.tune', Code('model'), Code('X'), Code('y'), **search)}",
        ]
    if task == "forecast":
        read |= series
    if id is None:
        lines = ["import echolet as el\n", f"data = {call('el.read_series', command.data, **read)}"]
        columns = "data[{!r}]"
    else:
        table = call("el.read_many", command.data, id=id, required=targets + drivers, **read)
        lines = ["import echolet as el\n", f"table = {table}"]
        columns = "[data[{!r}] for data in table.frames.values()]"
    if task == "forecast":
        return lines + _forecasting(command, targets, drivers, search)
    model = _sized(command, "el.ESNSimulator()" if task == "simulate" else "el.ESNRegressor()")
    data = (Code(columns.format(names)) for names in (drivers, targets))
    return [*lines, f"model = {model}", f"result = {call('el.tune', Code('model'), *data, **search)}"]


def _forecasting(command: Tune, targets: list[str], drivers: list[str], search: Mapping[str, Any]) -> list[str]:
    id, horizon = command.get("id"), int(command.get("horizon") or "")
    settings = {"horizon": horizon, "future": command.all("future"), "holidays": command.get("holidays")}
    reservoir = [Code(f"el.Reservoir({int(units)})") for units in command.all("units")]
    model = call("el.ESNForecaster", *reservoir, **settings)
    if id is None:
        data = (Code(f"data[{names!r}]") for names in (targets, drivers) if names)
        return [f"model = {model}", f"result = {call('el.tune', Code('model'), *data, **search)}"]
    layout = {"time": Code("time"), "inputs": drivers}
    if command.all("shared"):
        ids = Code("table.id_parts or table.id")
        model = _sized(command, call("el.ESNPanelForecaster", target=targets[0], id=ids, **layout, **settings))
        tuning = call("el.tune", Code("model"), Code("data"), **search)
    else:
        tuning = call(
            "el.tune_many", Code("model"), Code("data"), target=targets, id=Code("table.id"), **layout, **search
        )
    return ["data, time = table.as_frame()", f"model = {model}", f"result = {tuning}"]
