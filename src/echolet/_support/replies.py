"""What an objective gives back. A process that only calls one imports no more than this."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Reply(NamedTuple):
    """For one seed."""

    loss: float
    measures: dict[str, float]
    seconds: float
    error: str | None = None

    @classmethod
    def failure(cls, error: str, seconds: float = 0.0) -> "Reply":
        return cls(math.inf, {}, seconds, error)

    @classmethod
    def of(cls, value: Any, seconds: float) -> "Reply":
        """From a loss, or from a mapping of "loss" and further measures."""
        given = dict(value) if isinstance(value, Mapping) else {"loss": value}
        if "loss" not in given:
            raise ValueError(f"The result has the names {list(given)}, and one of them must be 'loss'.")
        measures = {str(name): _number(name, each) for name, each in given.items()}
        loss, seconds = measures.pop("loss"), measures.pop("seconds", seconds)
        return cls(loss, measures, seconds) if math.isfinite(loss) else cls.failure(f"The loss was {loss}.", seconds)


def _number(name: Any, value: Any) -> float:
    try:
        if isinstance(value, str | bytes):
            raise TypeError
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError):
        raise ValueError(f"The result's {name} must be one number, not {value!r:.60}.") from None


def replied(objective: Callable[..., Any], params: dict[str, Any], seed: int) -> Reply:
    start = time.perf_counter()
    try:
        return Reply.of(objective(params, seed), time.perf_counter() - start)
    except (Exception, SystemExit) as error:  # whatever it is, the other trials go on
        return Reply.failure(f"{type(error).__name__}: {error}", time.perf_counter() - start)
