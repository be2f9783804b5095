"""The public names, signatures, commands and flags. To record a release's: python tests/surface.py FILE"""

import dataclasses
import importlib
import inspect
import json
import sys
from pathlib import Path

import typer
from saved_cases import LABELS, SEQUENCES, SHOPS, U, Y, recursive, simulator

import echolet as el
from echolet.cli import app

PACKAGES = ["echolet", *(f"echolet.{name}" for name in ("data", "diagnostics", "report", "search", "theory"))]
DOTTED = [
    "echolet.engine.sums.MEMORY_BUDGET",
    "echolet.models.regressor.EXPECTED_FAILED_CHECKS",
    "echolet.papers.search.reproduce_search",
]

# The manual leaves out the members that join a model to the other layers.
INSIDE = {
    "data_names",
    "dataset",
    "with_test",
    "search_spec",
    "plan",
    "fit_dataset",
    "fit_instance",
    "measured_rows",
    "saved_params",
    "fitted_",
    "network_",
}


def shown(default):
    return "a function" if inspect.isfunction(default) else repr(default)


def parameters(function):
    """Each parameter's name, kind and default. The default is None if it is required."""
    try:
        own = inspect.signature(function).parameters.values()
    except ValueError:  # an exception's
        return []
    return [[each.name, each.kind.name, None if each.default is each.empty else shown(each.default)] for each in own]


def described(name, value):
    """The name with its parameters, and likewise each public member that Echolet gives a class."""
    found = {name: parameters(value) if callable(value) else []}
    if not inspect.isclass(value):
        return found
    for owner in (each for each in value.__mro__ if each.__module__.startswith("echolet")):
        fields = [field.name for field in dataclasses.fields(owner)] if dataclasses.is_dataclass(owner) else []
        for member in (each for each in [*vars(owner), *fields] if not each.startswith("_")):
            if member.endswith("_request"):  # scikit-learn adds these
                continue
            own = getattr(value, member, None)
            found[f"{name}.{member}"] = parameters(own) if callable(own) else []
    return found


def returned_objects():
    """One of each kind that public calls return, for the attributes that only an instance has."""
    reservoir = el.Reservoir(4)
    regressor = el.ESNRegressor(reservoir).fit(U, Y)
    classifier = el.ESNClassifier(reservoir).fit(SEQUENCES, LABELS)
    forecaster = el.ESNForecaster(reservoir, members=1)
    result = el.tune(regressor, U, Y, method="guided", trials_per_stage=6, instances=2)
    return {
        "a reservoir": regressor.reservoir_,
        "a reservoir's stream": regressor.reservoir_.stream(),
        "a regressor": regressor,
        "a regressor's stream": regressor.stream(),
        "a classifier": classifier,
        "a classifier's stream": classifier.stream(),
        "a sequence regressor": el.ESNSequenceRegressor(reservoir).fit(SEQUENCES, range(12)),
        "a result of many": el.tune_many(forecaster, SHOPS, trials=1),
        "a forecaster": forecaster.fit(Y),
        "a forecaster's stream": recursive().stream(),
        "a backtest": el.backtest(forecaster, Y, origins=2),
        "a panel": el.ESNPanelForecaster(reservoir).fit(SHOPS),
        "a simulator": simulator(),
        "a result": result,
        "a setup": result.setup,
        "a comparison": result.comparison,
        "a contender's scores": result.comparison.scores["mean"],
        "a stage": result.stages[0],
        "a decision": result.stages[0].decisions[0],
    }


def commands(command, name):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    found = {
        name: [[str(place), "POSITIONAL_ONLY", None if each.required else ""] for place, each in enumerate(arguments)]
    }
    for option in (each for each in command.params if each not in arguments):
        default = None if option.required else f"{option.default}{', repeatable' * option.multiple}"
        found[name] += [[flag, "KEYWORD_ONLY", default] for flag in [*option.opts, *option.secondary_opts]]
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


def surface():
    found = commands(typer.main.get_command(app), "$ echolet")
    names = [f"{package}.{name}" for package in PACKAGES for name in importlib.import_module(package).__all__]
    for dotted in names + DOTTED:
        module, _, name = dotted.rpartition(".")
        found |= described(dotted, getattr(importlib.import_module(module), name))
    for name, value in returned_objects().items():
        members = described(name, type(value))
        found |= {f"{name}.{attribute}": [] for attribute in vars(value) if not attribute.startswith("_")}
        found |= {member: own for member, own in members.items() if member != name}  # users do not construct these
    return {name: own for name, own in found.items() if name.rpartition(".")[2] not in INSIDE}


def narrowings(released, now):
    """How a call that fitted the released parameters could fail, or mean something else, with the present ones."""
    present = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    for place, (name, kind, default) in enumerate(released):
        if name not in present:
            yield f"{name} has gone"
            continue
        new_place, new_kind, new_default = present.pop(name)
        if new_kind not in (kind, "POSITIONAL_OR_KEYWORD") or (kind.startswith("POSITIONAL") and new_place != place):
            yield f"{name} has moved"
        if default is not None and new_default != default:
            yield f"the default of {name} has changed"
    for name, (_, kind, default) in present.items():
        if default is None and not kind.startswith("VAR"):
            yield f"{name} is new and required"


if __name__ == "__main__":
    lines = (f" {json.dumps(name)}: {json.dumps(own)}" for name, own in sorted(surface().items()))
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(lines) + "\n}\n")
