"""The names of the months, in English and in the languages of months.txt."""

import functools
import unicodedata
from importlib.resources import files

_NAMES = "january february march april may june july august september october november december"
ENGLISH = {name[:length]: number for number, name in enumerate(_NAMES.split(), 1) for length in (3, 4, 9)}


def _plain(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold().rstrip("."))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@functools.cache
def _foreign() -> dict[str, int]:
    lines = files("echolet.data.reading").joinpath("months.txt").read_text("utf-8").splitlines()
    months = (line.split() for line in lines if not line.startswith("#"))
    return {name: number for number, names in enumerate(months, 1) for name in names}


def month_number(word: str) -> int | None:
    plain = _plain(word)
    return ENGLISH.get(plain) or (_foreign().get(plain) if plain.isalpha() else None)
