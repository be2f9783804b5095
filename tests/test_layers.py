"""A folder imports only from the layers below it."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "echolet"
LAYERS = ["validation theory data", "readouts", "reservoirs", "models", "diagnostics", "search", "report", "cli"]
HEIGHT = {folder: height for height, layer in enumerate(LAYERS, 1) for folder in layer.split()}
ENTRY_POINTS = ("__init__.py", "__main__.py")  # these sit above every layer


def height(name):
    """Private top-level modules lie at the bottom. The package's public names lie at the top."""
    return 0 if name.startswith("_") else HEIGHT.get(name, len(LAYERS))


def imports(node, package, deferred=False):
    """Yield the part of echolet that each import names, its line, and whether it is inside a function."""
    names = []
    if isinstance(node, ast.Import):
        # A bare `import echolet` loads no folder, so it is judged by the attributes that are then read.
        names = [alias.name for alias in node.names if alias.name != "echolet" or alias.asname]
    elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        names = [f"{node.value.id}.{node.attr}"]
    elif isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        names = [f"{module}.{alias.name}" for alias in node.names]
    for top, part, *_ in (f"{name}.".split(".") for name in names):
        if top == "echolet" and part != "__version__":
            yield part, node.lineno, deferred
    for child in ast.iter_child_nodes(node):
        yield from imports(child, package, deferred or isinstance(node, ast.FunctionDef))


def breaches(path, text):
    own = path.parts[0].removesuffix(".py")
    return [
        f"{path.as_posix()}:{line} imports {part or 'echolet'}"
        for part, line, deferred in imports(ast.parse(text), ".".join(["echolet", *path.parts[:-1]]))
        if not (part == own or height(part) < height(own) or height(part) == 0 or own == "cli")
        and not (path.as_posix() == "search/result.py" and part == "report" and deferred)
    ]


def modules():
    paths = (path.relative_to(SOURCE) for path in sorted(SOURCE.rglob("*.py")))
    return [path for path in paths if path.as_posix() not in ENTRY_POINTS]


def test_every_module_has_a_layer():
    parts = {path.parts[0].removesuffix(".py") for path in modules()}
    assert "reservoirs" in parts
    assert {part for part in parts if not part.startswith("_")} <= set(HEIGHT)


def test_imports_point_downwards():
    assert [breach for path in modules() for breach in breaches(path, (SOURCE / path).read_text("utf-8"))] == []


@pytest.mark.parametrize(
    ("path", "text", "allowed"),
    [
        ("models/a.py", "from echolet.readouts.ridge import RIDGES", True),
        ("models/a.py", "from echolet import __version__", True),
        ("models/a.py", "from echolet import Reservoir", False),
        ("models/a.py", "import echolet; echolet.__version__", True),
        ("models/a.py", "import echolet; echolet.tune", False),
        ("models/a.py", "import echolet as el", False),
        ("readouts/a.py", "import echolet.models.task", False),
        ("readouts/a.py", "from .. import models", False),
        ("data/a.py", "from echolet.validation import folds", False),
        ("_a.py", "from echolet.data import reader", False),
        ("search/result.py", "def f():\n from echolet import report", True),
        ("search/result.py", "from echolet import report", False),
        ("search/store.py", "def f():\n from echolet import report", False),
    ],
)
def test_the_check_tells_allowed_imports_from_breaches(path, text, allowed):
    assert (not breaches(Path(path), text)) == allowed
