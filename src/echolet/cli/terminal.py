"""Printing. Results go to standard output and everything else to standard error."""

import sys

from echolet._text import printable


def show(text: str) -> None:
    print(printable(text), flush=True)


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
