"""Whether a stored run is the one that is asked for: by its description, and by what the user's code computes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from echolet.search.problem import Outcome

AFRESH = "Nothing was changed. Use another folder, or start afresh with overwrite=True (--overwrite)."
_FIRST_SCORES = 4  # are always computed again. Two functions seldom agree on even one.
ROUNDING = 1e-6  # relative, by which another processor or BLAS may move a score


class AnotherRunError(ValueError):
    """Says how a stored run differs from the one that is asked for."""

    def __init__(self, difference: str, folder: Path | None = None) -> None:
        super().__init__(difference, folder)
        self.difference, self.folder = difference, folder

    def __str__(self) -> str:
        return f"{self.folder} holds another run: {self.difference}. {AFRESH}"

    @classmethod
    @contextmanager
    def naming(cls, folder: Path) -> Iterator[None]:
        """Such an error within the block is about this folder."""
        try:
            yield
        except AnotherRunError as error:
            raise cls(error.difference, folder) from None


def differences(earlier: dict[str, str], asked: dict[str, str]) -> list[str]:
    changed = [name for name in asked if earlier.get(name) != asked[name]]
    return [f"its {name} was [{earlier.get(name)}] and is now [{asked[name]}]" for name in changed]


def check_same(earlier: dict[str, str], asked: dict[str, str]) -> None:
    if found := differences(earlier, asked):
        raise AnotherRunError("; ".join(found))


def users_code(model: Any, cv: Any, loss: Any) -> list[str]:
    """The arguments that hold code from outside Echolet. No description tells what that computes."""
    parts = {"loss": loss, "folds (cv)": cv, **model.get_params()}
    parts |= parts.get("reservoir__node_params") or {}
    code = {name: part for name, part in parts.items() if callable(part) or _is_splitter(part)}
    return [name for name, part in code.items() if not str(getattr(part, "__module__", "")).startswith("echolet.")]


def _is_splitter(part: Any) -> bool:
    return hasattr(part, "split") and not isinstance(part, str)


class SpotCheck:
    """Picks the stored scores that a resumed search computes again, and compares them.

    It takes the first few and then each new lowest or highest, since two losses may differ only on small errors or only
    on large ones. A trial may fail by chance, so failures are taken only from a run that has nothing else.
    """

    def __init__(self, code: list[str], all_failed: bool) -> None:
        self._code, self._all_failed = code, all_failed
        self._seen, self._lowest, self._highest = 0, math.inf, -math.inf

    def picks(self, stored: Outcome) -> bool:
        if stored.error and not self._all_failed:
            return False
        self._seen += 1
        is_extreme = not self._lowest <= stored.loss <= self._highest
        self._lowest = min(self._lowest, stored.loss)
        self._highest = max(self._highest, stored.loss)
        return self._seen <= _FIRST_SCORES or is_extreme

    def compare(self, stored: Outcome, again: Outcome) -> None:
        if not math.isclose(stored.loss, again.loss, rel_tol=ROUNDING):
            raise AnotherRunError(
                f"a trial that {_told(stored)} then {_told(again)} now, so its {' or its '.join(self._code)} "
                "computed something else"
            )


def _told(outcome: Outcome) -> str:
    return f"failed [{outcome.error}]" if outcome.error else f"scored {outcome.loss:.7g}"
