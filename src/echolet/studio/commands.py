"""The ``echolet tune`` command of a run, as a value that can be checked and changed."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from echolet.data.reading.sources import BUNDLED
from echolet.report.rebuilding import SWITCHES
from echolet.studio.workspace import Workspace

READING = ("time", "decimal", "separator", "encoding", "sheet", "header", "missing", "repeats")
STEERING = ("back-to", "more-trials", "proposal")
# All that the studio passes on. --scheduler is not among them, since it would reach another machine.
_WITH_A_VALUE = {
    *READING, *STEERING, "target", "horizon", "task", "inputs", "future", "id", "out", "test", "strategy", "units",
    "members", "max-units", "space", "method", "trials", "seconds", "trials-per-stage", "stop-after", "folds",
    "instances", "loss", "workers", "seed", "holidays", "bounds", "absent", "quantiles", "static",
}  # fmt: skip
_SHARE_OR_COUNT = re.compile(r"\s*-?\d*\.?\d+%?\s*")

Option = tuple[str, str | None]  # its name without the dashes, and its value unless it is a switch


@dataclass(frozen=True)
class Tune:
    data: str
    options: tuple[Option, ...]

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Tune":
        """From the words after ``echolet``. They may come from anyone's file, so only known options pass."""
        if list(words[:1]) != ["tune"]:
            raise ValueError("It is not a call of echolet tune.")
        rest, files, options = iter(words[1:]), list[str](), list[Option]()
        for word in rest:
            name, equals, value = word.removeprefix("--").partition("=")
            if word == "--":
                files += rest
            elif word in SWITCHES:
                options.append((name, None))
            elif not word.startswith("-"):
                files.append(word)
            elif name in _WITH_A_VALUE:
                options.append((name, value if equals else next(rest, "")))
            else:
                raise ValueError(f"The studio does not run a command with {word.partition('=')[0]}.")
        if len(files) != 1:
            raise ValueError("It does not name one file of data.")
        return cls(files[0], tuple(options))

    @property
    def words(self) -> list[str]:
        """A value is joined to its name, so that no text can become an option."""
        options = (f"--{name}" if value is None else f"--{name}={value}" for name, value in self.options)
        return ["tune", self.data, *options]

    def __str__(self) -> str:
        return shlex.join(["echolet", *self.words])

    def all(self, name: str) -> list[str]:
        return [value or "" for own, value in self.options if own == name]

    def get(self, name: str) -> str | None:
        return next(iter(self.all(name)), None)

    def without(self, names: Iterable[str]) -> "Tune":
        dropped = set(names)
        return Tune(self.data, tuple(option for option in self.options if option[0] not in dropped))

    def replace(self, **values: object) -> "Tune":
        """None drops an option."""
        named = {name.replace("_", "-"): value for name, value in values.items()}
        added = tuple((name, str(value)) for name, value in named.items() if value is not None)
        return Tune(self.data, self.without(named).options + added)

    def confined(self, workspace: Workspace, folder: Path) -> "Tune":
        """As it runs in the studio's root and writes to ``folder``. Raises if a file of it is not inside the root."""
        # The command may have been typed in any folder above its run. Its --out tells in which, if it is relative.
        places = {workspace.root, *(place for place in folder.parents if place.is_relative_to(workspace.root))}
        if out := self.get("out"):
            places = {place for place in places if os.path.realpath(place / out) == str(folder)} or places

        def files_named(name: str) -> set[str]:
            return {workspace.argument(place / name) for place in places if (place / name).is_file()}

        def found(name: str) -> str:
            if not (files := files_named(name)):
                raise ValueError(f"Its file {name} is not in the studio's folder.")
            if len(files) > 1:
                raise ValueError(f"Its file {name} could be {' or '.join(sorted(files))}.")
            return files.pop()

        def is_file(name: str, value: str) -> bool:
            return name in ("space", "proposal") or (name == "test" and not _SHARE_OR_COUNT.fullmatch(value))

        is_bundled = self.data in BUNDLED and not files_named(self.data)
        options = ((name, found(value) if value and is_file(name, value) else value) for name, value in self.options)
        command = Tune(self.data if is_bundled else found(self.data), tuple(options))
        return command.replace(out=workspace.argument(folder), overwrite=None)
