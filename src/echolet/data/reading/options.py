"""What a user can say about a file, in place of a guess."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.checks import check_choice, check_flag, check_integer

REPEATS = ("mean", "sum", "first", "last")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Options:
    """The keywords of ``read_series``."""

    time: str | Sequence[str] | None = None
    day_first: bool | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: int | None = None
    missing: Any = ()
    keep_codes: bool = False
    repeats: str | None = None
    categories: Any = ()
    year_first: bool = False

    @property
    def order(self) -> str | None:
        return "ymd" if self.year_first else None if self.day_first is None else "dmy" if self.day_first else "mdy"

    def __post_init__(self) -> None:
        names = self.time if isinstance(self.time, list | tuple) and self.time else [self.time]
        if self.time is not None and not all(isinstance(name, str) for name in names):
            raise ValueError(f"time={self.time!r} is not allowed: it must be the name of a column, or a list of them.")
        if self.day_first is not None:
            check_flag("day_first", self.day_first)
        if check_flag("year_first", self.year_first) and self.day_first is not None:
            raise ValueError("Only one of year_first and day_first can be given.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal={self.decimal!r} is not allowed: decimal (--decimal) must be '.' or ','.")
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(str(self.separator), str(self.separator))
            if len(separator) != 1 or separator in '"\r\n' or separator.isalnum():
                raise ValueError(f"separator={self.separator!r} is not allowed: give one mark, 'tab' or 'space'.")
            object.__setattr__(self, "separator", separator)
        if self.encoding is not None:
            try:
                codecs.lookup(str(self.encoding))
                b"0".decode(str(self.encoding), "ignore")
            except (LookupError, UnicodeError):
                raise ValueError(f"encoding={self.encoding!r} is not known. Try one such as 'cp1250'.") from None
        if self.header is not None:
            check_integer("header", self.header, 0)
        if self.repeats is not None:
            check_choice("repeats", self.repeats, REPEATS)
        check_flag("keep_codes", self.keep_codes)
        object.__setattr__(self, "categories", tuple(map(str, np.ravel(np.array(self.categories, object)))))
        words = np.ravel(np.array(self.missing, object))
        object.__setattr__(self, "missing", tuple(str(word).strip() for word in words))
