"""Printing. Results go to standard output and everything else to standard error."""

import sys
from pathlib import Path
from typing import Any

from echolet._support.text import printable


def show(text: str) -> None:
    print(printable(text), flush=True)


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def deliver(table: Any, out: Path | None) -> None:
    from echolet._support.files import csv_text, write_csv

    if out is None:
        show(csv_text(table).rstrip("\n"))
    else:
        write_csv(out, table)
        tell(f"Wrote {len(table):,} rows to {out}")
