"""The names of the months, in English and in the main languages that Babel knows."""

import functools
import unicodedata

_NAMES = "january february march april may june july august september october november december"
ENGLISH = {name[:length]: number for number, name in enumerate(_NAMES.split(), 1) for length in (3, 4, 9)}
_LANGUAGES = "de de_AT fr es it pt nl sv da nb fi pl cs ro hu tr el ru uk id"


def _plain(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold().rstrip("."))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@functools.cache
def _foreign() -> dict[str, int]:
    """Without any name that two languages give to different months."""
    from babel.dates import get_month_names

    found: dict[str, set[int]] = {"mrz": {3}}  # as German spreadsheets have it
    for language in _LANGUAGES.split():
        for width in "wide", "abbreviated":
            for context in "format", "stand-alone":
                for number, name in get_month_names(width, context, language).items():  # type: ignore[arg-type]
                    found.setdefault(_plain(name), set()).add(number)
    return {name: min(numbers) for name, numbers in found.items() if len(numbers) == 1 and len(name) > 2}


def month_number(word: str) -> int | None:
    plain = _plain(word)
    return ENGLISH.get(plain) or (_foreign().get(plain) if plain.isalpha() else None)
