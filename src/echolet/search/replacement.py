"""Who may write to a run's folder, and how a new run takes the place of the old.

The new run is made in a folder within the old one's. Renaming that folder is the one step that replaces the run: from
then on it is what ``current`` finds, until its files have been copied over the old ones.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from echolet._support.files import PART, part_beside, write_bytes
from echolet._support.run_files import (
    DRAFT_FOLDER,
    FORECAST_FILE,
    LATEST_FILE,
    LOCK_FILE,
    MANY_FILE,
    MANY_FILES,
    READY_FOLDER,
    RUN_FILE,
    RUN_FILES,
    SERIES_FOLDER,
    SUMMARY_FILE,
)

_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError)  # a damaged run can be replaced too
_GLANCE_SECONDS = 0.25  # that a search waits for the lock, which ``is_locked`` may hold for an instant


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, keep other searches out of it, and finish what a killed one left undone."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. A run needs a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK_FILE).acquire(timeout=_GLANCE_SECONDS)
    except filelock.Timeout:
        raise ValueError(
            f"Another search or update is writing to {folder}. Wait for it to end, or use another folder."
        ) from None
    with lock:
        for place in folder, *_series_folders(folder):
            _remove_parts(place)
        if (folder / READY_FOLDER).is_dir():
            _copy_in(folder)
        yield


def is_locked(folder: Path) -> bool:
    """Whether a search or an update is writing to the folder now."""
    if not (folder / LOCK_FILE).is_file():
        return False
    try:
        with filelock.FileLock(folder / LOCK_FILE).acquire(timeout=0):
            return False
    except filelock.Timeout:
        return True
    except OSError:  # it is another user's, or the disk is read-only
        return False


def check_not_in_daily_use(folder: Path) -> None:
    if (folder / LATEST_FILE).exists():
        raise ValueError(f"{folder} holds updates and forecasts that a search would lose. Tune in another folder.")


@contextmanager
def drafting(folder: Path, afresh: bool) -> Iterator[Path]:
    """The folder for a run that replaces the locked ``folder``'s, if the block ends well."""
    draft = folder / DRAFT_FOLDER
    if afresh and draft.exists():
        discard(draft)
    draft.mkdir(exist_ok=True)
    yield draft
    draft.rename(folder / READY_FOLDER)
    _copy_in(folder)


def discard(own_folder: Path) -> None:
    """It is renamed first, so that no one finds half of it."""
    shutil.rmtree(own_folder.rename(part_beside(own_folder)))


def _copy_in(folder: Path) -> None:
    """It can be stopped and done again. The old files go first, while the old run still says which they are."""
    ready = folder / READY_FOLDER
    new = {folder / file.relative_to(ready): file for file in sorted(ready.rglob("[!.]*")) if file.is_file()}
    for file in _written_files(folder):
        if file not in new:
            file.unlink(missing_ok=True)
    for place in _series_folders(folder):
        with suppress(OSError):  # it is still in use, or holds a user's files
            place.rmdir()
    for target, source in new.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(target, source.read_bytes())
    discard(ready)


def _written_files(folder: Path) -> list[Path]:
    """All that the folder's run may have written. Any other file is a user's."""
    if (folder / MANY_FILE).is_file():
        of_series = [place / name for place in _series_folders(folder) for name in RUN_FILES]
        return of_series + [folder / name for name in MANY_FILES]
    if (folder / RUN_FILE).is_file():
        return [folder / name for name in RUN_FILES if name != FORECAST_FILE or _forecasts(folder)]
    return []


def _forecasts(folder: Path) -> bool:
    with suppress(*_UNREADABLE):
        return _read(folder / SUMMARY_FILE)["run"]["model"].partition("(")[0].endswith("Forecaster")
    return False


def _series_folders(folder: Path) -> list[Path]:
    """Those that a run of many series made."""
    with suppress(*_UNREADABLE):
        record = _read(folder / MANY_FILE)
        names = {*record["series"].values(), *record.get("dropped", {}).values()}
        return [place for place in (folder / SERIES_FOLDER).iterdir() if place.name in names and place.is_dir()]
    return []


def _read(file: Path) -> Any:
    return json.loads(file.read_bytes())


def _remove_parts(folder: Path) -> None:
    for part in [each for each in folder.iterdir() if PART.fullmatch(each.name)]:
        if part.is_dir() and not part.is_symlink():
            shutil.rmtree(part)
        else:
            part.unlink(missing_ok=True)
