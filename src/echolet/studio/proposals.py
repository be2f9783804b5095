"""A space as the rows of a form, and the space that a filled form means."""

import ast
import dataclasses
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from echolet.report.axes import label
from echolet.runs.distributions import Choice, Distribution, Integer, Uniform
from echolet.runs.space import Params, Space, is_fixed
from echolet.search.guided import ranges

FIELDS = {"range": ("low", "high"), "frozen": ("value",), "choices": ("values",), "kept": ()}  # by a row's mode
_DIGITS = 4  # that a field shows, beyond those that a range's ends share. One that is left alone keeps all.


@dataclasses.dataclass(frozen=True)
class Row:
    """``others`` are the parameter's distributions elsewhere in the run, the nearest first."""

    name: str
    now: Distribution
    others: list[Distribution]
    best: Any  # its value in the best trial
    has_limits: bool  # it is a parameter of a reservoir, some of which may not pass 1

    @property
    def like(self) -> ranges.Range | None:
        """The kind of range that it is searched in. None if its values are no numbers."""
        own = (each for each in (self.now, *self.others) if isinstance(each, ranges.Range))
        if found := next(own, None):
            return found
        values = self.now.examples() + [value for each in self.others for value in each.examples()]
        if any(type(value) not in (int, float) or not math.isfinite(value) for value in values):
            return None
        if all(type(value) is int for value in values):
            return Integer(min(values), max(values))
        return Uniform(min(values), max(values) if max(values) > min(values) else min(values) + 1)

    @property
    def searched(self) -> tuple[float, float]:
        """What a drag over the plot is cut to, since the axis has a margin."""
        ends = [
            end for each in (self.like, *self.others) if isinstance(each, ranges.Range) for end in ranges.bounds(each)
        ]
        return min(ends), max(ends)

    @property
    def most(self) -> float | None:
        """How far up the range can reach."""
        if self.has_limits and self.like and (wide := ranges.widened(self.name, self.like)) != self.like:
            return ranges.bounds(wide)[1]
        return None

    @property
    def digits(self) -> int:
        if not self.like or self.like.low == self.like.high:
            return _DIGITS
        size = max(abs(self.like.low), abs(self.like.high))
        return _DIGITS + max(int(math.log10(size / (self.like.high - self.like.low))), 0)

    @property
    def fields(self) -> dict[str, str]:
        """As the form first shows them."""
        fields = {"mode": "kept", "low": "", "high": "", "values": ""}
        fields["value"] = label(self.now.quantile(0.5) if is_fixed(self.now) else self.best, self.digits)
        if self.like:
            fields |= {"low": label(self.like.low, self.digits), "high": label(self.like.high, self.digits)}
        if listed := [each for each in (self.now, *self.others) if isinstance(each, Choice) and not is_fixed(each)]:
            fields["values"] = ", ".join(map(label, listed[0].values))
        if isinstance(self.now, Choice):
            fields["mode"] = "frozen" if is_fixed(self.now) else "choices"
        elif isinstance(self.now, ranges.Range):
            fields["mode"] = "range"
        return fields

    def meant(self, given: Mapping[str, str]) -> Distribution:
        mode = given["mode"]
        if mode not in FIELDS:
            raise ValueError(f"{mode!r} is no way to search it.")
        if mode == "kept" or all(given[key] == self.fields[key] for key in ("mode", *FIELDS[mode])):
            return self.now
        if mode == "range":
            return self._range(given)
        values = self._values(given[FIELDS[mode][0]])
        if mode == "frozen" and len(values) > 1:
            raise ValueError("It can be frozen at one value only. Write a decimal with a point.")
        return Choice(values)

    def _range(self, given: Mapping[str, str]) -> Distribution:
        if self.like is None:
            raise ValueError("Its values are no numbers, so it has no range.")
        low = self.like.low if given["low"] == self.fields["low"] else _number(given["low"])
        high = self.like.high if given["high"] == self.fields["high"] else _number(given["high"])
        if low >= high:
            raise ValueError(f"Its range must rise, and {low:g} is not below {high:g}.")
        if isinstance(self.like, Integer):
            return dataclasses.replace(self.like, low=math.ceil(low), high=math.floor(high))
        return dataclasses.replace(self.like, low=low, high=high)

    def _values(self, text: str) -> list[Any]:
        """A value that the run knows is named as the plot names it. Any other is Python's, or else a word."""
        known = {label(v): v for each in (*self.others, self.now) if isinstance(each, Choice) for v in each.values}
        names = [*map(re.escape, sorted(known, key=len, reverse=True)), "[^,]+"]  # a known one may hold a comma
        words = re.findall(rf"\s*({'|'.join(names)})\s*(?:,|$)", text)
        if not (words := [word.strip() for word in words if word.strip()]):
            raise ValueError("Give it a value.")
        if not set(words) <= set(known):
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return list(ast.literal_eval(f"[{text}]"))
            if self.like and not set(words) & set(known):
                raise ValueError(f"{text!r} is not a number.")
        return [known.get(word, word) for word in words]


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise ValueError(f"{text!r} is not a number.")


def rows_of(space: Space, others: list[Space], best: Params, has_limits: bool) -> list[Row]:
    return [
        Row(name, each, [own[name] for own in others if name in own], best.get(name, each.quantile(0.5)), has_limits)
        for name, each in space.items()
    ]


def entered(rows: list[Row], form: Mapping[str, str]) -> list[dict[str, str]]:
    """Each row's fields as the form has them. They are named by the row's place, since its name may be any text."""
    return [
        {key: form.get(f"{key}-{place}", text) for key, text in row.fields.items()} for place, row in enumerate(rows)
    ]


def space_from(rows: list[Row], form: Mapping[str, str]) -> Space:
    space = {}
    for row, given in zip(rows, entered(rows, form), strict=True):
        try:
            space[row.name] = row.meant(given)
        except ValueError as error:
            raise ValueError(f"{row.name}: {error}") from None
    return space
