"""The studio's folder: what lies in it, and keeping every path inside it."""

import itertools
import os
import re
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import IO

from echolet._support.files import PathLike, write_bytes
from echolet._support.run_files import (
    BEGINNING_FILE,
    DRAFT_FOLDER,
    LATEST_FILE,
    LOCK_FILE,
    MANY_FILE,
    MANY_FILES,
    READY_FOLDER,
    RUN_FILE,
    RUN_FILES,
    SERIES_FOLDER,
)
from echolet.data.reading.sources import BUNDLED

UPLOADS = "uploads"
# What the studio adds to a run: the search's arguments and process, its output, and the space that it was given.
JOB_FILE, LOG_FILE, SPACE_FILE, STEERING_FILE = "studio.json", "studio.log", "studio-space.toml", "studio-proposal.toml"
TABLES = (".csv", ".tsv", ".txt", ".dat", ".epw", ".lvm", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".npy")

_OWN_FILES = {*RUN_FILES, *MANY_FILES, LOCK_FILE, BEGINNING_FILE, LATEST_FILE}
_OWN_FILES |= {JOB_FILE, LOG_FILE, SPACE_FILE, STEERING_FILE}
_OWN_FOLDERS = (DRAFT_FOLDER, READY_FOLDER, SERIES_FOLDER)
_DEPTH, _MOST_FOLDERS = 3, 5000  # that are looked through, since the folder may be a whole home
_LONGEST_NAME = 60  # characters, which even at four bytes each fit a file system's limit
_UNDECODED = re.compile("[\ud800-\udfff]")  # a name with such bytes can have no address


def is_run(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in (RUN_FILE, MANY_FILE, JOB_FILE))


def _table_ending(name: str) -> str | None:
    endings = (ending + packed for ending in TABLES for packed in ("", ".gz"))
    return next((ending for ending in endings if name.lower().endswith(ending)), None)


def plain_name(text: str) -> str:
    """One that is safe as a file's, and in a command.

    >>> plain_name("../My sales (2024)")
    'My-sales-2024'
    """
    return re.sub(r"\W+", "-", text)[:_LONGEST_NAME].strip("-") or "data"


def stem_of(file: str) -> str:
    name = file.replace("\\", "/").rpartition("/")[2]
    return plain_name(name[: len(name) - len(_table_ending(name) or "")])


class Workspace:
    """A name is a path from the root, with forward slashes."""

    def __init__(self, folder: PathLike) -> None:
        self.root = Path(folder).resolve()
        if not self.root.is_dir():
            raise ValueError(f"{folder} is not a folder.")

    def inside(self, name: PathLike) -> Path:
        """The real path, with any links followed."""
        path = Path(os.path.realpath(self.root / name))
        if not path.is_relative_to(self.root):
            raise ValueError(f"{name} leads outside the studio's folder, so the studio does not use it.")
        return path

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def argument(self, path: PathLike) -> str:
        """Its name in a command that runs in the root, where it can be taken for no option and no home folder."""
        name = self.name_of(self.inside(path))
        return f"./{name}" if name.startswith(("-", "~")) else name

    def check_run(self, folder: Path, *, throughout: bool = True) -> None:
        """Raises if a file of the run is a link that leads outside."""
        paths = [folder / name for name in (*_OWN_FILES, *_OWN_FOLDERS)]
        deeper = (path for name in _OWN_FOLDERS if throughout for path in (folder / name).rglob("*"))
        for link in filter(Path.is_symlink, itertools.chain(paths, deeper)):
            self.inside(self.name_of(link))

    def table(self, name: str) -> Path:
        """A file of the folder, or else a bundled series."""
        if (path := self.inside(name)).is_file():
            return path
        if name in BUNDLED:
            return Path(str(resources.files("echolet.data") / "series" / f"{name}.csv"))
        raise ValueError(f"There is no file {name} in the studio's folder.")

    def _walk(self) -> Iterator[tuple[Path, list[str]]]:
        """Each folder with its files, but none that is hidden or lies within a run."""
        for place, folders, files in itertools.islice(os.walk(self.root), _MOST_FOLDERS):
            folder = Path(place)
            is_last = len(folder.relative_to(self.root).parts) >= _DEPTH or (folder != self.root and is_run(folder))
            folders[:] = [] if is_last else sorted(filter(_is_shown, folders))
            yield folder, sorted(filter(_is_shown, files))

    def runs(self) -> list[str]:
        return [self.name_of(folder) for folder, _ in self._walk() if is_run(folder)]

    def tables(self) -> list[str]:
        paths = (folder / name for folder, files in self._walk() if not is_run(folder) for name in files)
        return [self.name_of(path) for path in paths if _table_ending(path.name)]

    def free_name(self, stem: str, ending: str = "") -> str:
        names = (f"{stem}{f'-{count}' if count > 1 else ''}{ending}" for count in itertools.count(1))
        return next(name for name in names if not os.path.lexists(self.root / name))

    def new_run(self, name: str) -> Path:
        """Makes its folder."""
        folder = self.inside(name)
        if folder.exists() or not folder.parent.is_dir() or not _is_shown(folder.name):
            raise ValueError(f"A new run cannot be named {name!r}. Choose a plain name that is not in use.")
        folder.mkdir()
        return folder

    def keep_upload(self, file_name: str, content: IO[bytes]) -> str:
        """Returns its name, which no other file had."""
        if not (ending := _table_ending(file_name)):
            raise ValueError(f"{file_name!r} is not a table. Its name must end in one of {', '.join(TABLES)}, or .gz.")
        self.inside(UPLOADS).mkdir(exist_ok=True)
        name = self.free_name(f"{UPLOADS}/{stem_of(file_name)}", ending)
        write_bytes(self.inside(name), content.read())
        return name


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and not _UNDECODED.search(name)
