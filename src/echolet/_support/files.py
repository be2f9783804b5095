"""Writing files so that a failure leaves the earlier one intact."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pandas as pd

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` once the block has ended without an error."""
    target = Path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: there is no folder {target.parent}.")
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_csv(path: PathLike, table: pd.DataFrame) -> None:
    write_text(path, csv_text(table))


def csv_text(table: pd.DataFrame) -> str:
    """The table with its index first. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    flat = table.reset_index(allow_duplicates=True)
    for position, kind in enumerate(flat.dtypes):
        if kind.kind == "O":
            flat.isetitem(position, flat.iloc[:, position].map(inert))
    return flat.rename(columns=inert).to_csv(index=False, lineterminator="\n")
