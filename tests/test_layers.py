"""A folder imports only public names from the layers below it, and knows models only by their protocols."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "echolet"
LAYERS = ["_support", "validation theory data", "reservoirs readouts", "engine", "storage export", "forecasting charts",
          "models", "diagnostics", "evaluation", "runs", "report", "search", "daily papers", "studio",
          "cli"]  # fmt: skip
HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer.split()}
TREES = {path.relative_to(SOURCE): ast.parse(path.read_text("utf-8")) for path in sorted(SOURCE.rglob("*/*.py"))}
MODELS = {
    node.name
    for path, tree in TREES.items()
    for node in tree.body
    if isinstance(node, ast.ClassDef) and path.parts[0] == "models" and (len(path.parts) > 2 or path.stem == "base")
    if not node.name.endswith(("Error", "Warning"))
}


def imports(path, node):
    """Yield the dotted name of all that is imported from echolet."""
    names = []
    if isinstance(node, ast.Import):
        # A bare `import echolet` loads no folder, so it is judged by the attributes that are then read.
        names = [alias.name for alias in node.names if alias.name != "echolet" or alias.asname]
    elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        names = [f"{node.value.id}.{node.attr}"]
    elif isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), ".".join(["echolet", *path.parts[:-1]]))
        names = [f"{module}.{alias.name}" for alias in node.names]
    for top, *parts in (name.split(".") for name in names):
        if top == "echolet" and parts != ["__version__"]:
            yield parts
    for child in ast.iter_child_nodes(node):
        yield from imports(path, child)


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def private_members(tree):
    """The private names that a module defines, or sets on ``self``."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            yield getattr(node, "attr", getattr(node, "id", ""))


def breaches(path, tree):
    own = path.parts[0]
    for parts in imports(path, tree):
        folder = parts[0] if parts else "echolet"
        if folder != own and own != "cli" and HEIGHT.get(folder, len(LAYERS)) >= HEIGHT[own]:
            yield f"imports {folder}"
        if folder != own and any(map(is_private, parts[1:])):
            yield f"imports {parts[-1]}"
    neighbours = [tree, *(each for other, each in TREES.items() if other.parts[0] == own)]
    members = None
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and is_private(node.attr) and ast.unparse(node.value) != "self":
            members = members or {name for each in neighbours for name in private_members(each)}
            if node.attr not in members:
                yield f"uses {node.attr}"
        if HEIGHT[own] > HEIGHT["models"]:
            yield from (f"switches on {name}" for name in classes_tested(node) & MODELS)


def classes_tested(node):
    """The names in a test of an object's class."""
    call = ast.unparse(node.func) if isinstance(node, ast.Call) else None
    compares_type = isinstance(node, ast.Compare) and "type(" in ast.unparse(node)
    if not (call in ("isinstance", "issubclass") or compares_type or isinstance(node, ast.MatchClass)):
        return set()
    return {getattr(each, "id", None) or getattr(each, "attr", None) for each in ast.walk(node)}


def test_every_module_has_a_layer():
    assert {path.parts[0] for path in TREES} == set(HEIGHT)
    assert {path.name for path in SOURCE.glob("*.py")} == {"__init__.py", "__main__.py"}


def test_no_module_breaks_a_rule():
    assert [f"{path} {breach}" for path, tree in TREES.items() for breach in breaches(path, tree)] == []


def test_imports_form_no_cycle():
    """Those for type checking and those inside functions count too."""

    def module(parts):
        files = (Path(*parts[:end]).with_suffix(".py") for end in range(len(parts), 0, -1))
        packages = (Path(*parts[:end], "__init__.py") for end in range(len(parts), 0, -1))
        return next((path for pair in zip(files, packages, strict=True) for path in pair if path in TREES), None)

    graph = {path: {module(parts) for parts in imports(path, tree)} - {None} for path, tree in TREES.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(TREES)


@pytest.mark.parametrize(
    ("path", "text", "allowed"),
    [
        ("models/a.py", "from echolet.readouts.ridge import RIDGES", True),
        ("models/a.py", "from echolet import __version__", True),
        ("models/a.py", "from echolet import Reservoir", False),
        ("models/a.py", "import echolet; echolet.__version__", True),
        ("models/a.py", "import echolet; echolet.tune", False),
        ("models/a.py", "import echolet as el", False),
        ("readouts/a.py", "from .. import models", False),
        ("data/a.py", "from echolet.validation import folds", False),
        ("_support/a.py", "from echolet.data import read_series", False),
        ("search/a.py", "from echolet import report", True),
        ("report/a.py", "def f():\n from echolet import search", False),
        ("cli/a.py", "from echolet.engine.sums import _RANKING", False),
        ("cli/a.py", "model._fitted", False),
        ("search/a.py", "problem._preparation({})", True),
        ("cli/a.py", "isinstance(model, el.ESNForecaster)", False),
        ("report/a.py", "type(fitted) is SequenceFit", False),
        ("report/a.py", "isinstance(fitted, Forecaster)", True),
    ],
)
def test_the_check_tells_what_is_allowed_from_breaches(path, text, allowed):
    assert (not list(breaches(Path(path), ast.parse(text)))) == allowed
