"""What the models share, and what the search needs from any of them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from sklearn.utils.validation import check_is_fitted

from echolet._arrays import Array
from echolet._checks import check_integer, check_number, is_auto
from echolet._estimator import Estimator
from echolet._files import PathLike
from echolet.models import archive
from echolet.models.dataset import Dataset
from echolet.models.engine import ANY_RIDGE, Plan, Ridge, Score, score_batch
from echolet.models.task import Task
from echolet.reservoirs.lanes import Gains, Wiring
from echolet.reservoirs.reservoir import Reservoir

_LONGEST_AUTO_WASHOUT = 300


@dataclass(frozen=True)
class Exam:
    """Where a model is put to the test: the steps it predicts from, and the truth (steps, horizon, channels)."""

    times: Array
    truth: Array


class Model(Estimator, ABC):
    reservoir: Reservoir | None
    ridge: float | str

    _data_names: ClassVar[tuple[str, ...]]  # the arguments of ``fit``
    _default_loss: ClassVar[str] = "nrmse"

    def set_params(self, **params: Any) -> Self:
        """Change parameters, the reservoir's too (``reservoir__leak_rate``). They take effect at the next ``fit``."""
        if params.get("reservoir", self.reservoir) is None and any(name.startswith("reservoir__") for name in params):
            params["reservoir"] = self._usual_reservoir()
        return super().set_params(**params)

    def save(self, path: PathLike) -> None:
        """Write the fitted model, weights included, for ``echolet.load``. A failure leaves an earlier file intact."""
        check_is_fitted(self)
        archive.write(path, self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @abstractmethod
    def _dataset(self, *data: Any) -> Dataset:
        """Check and copy the arguments of ``fit``."""

    @abstractmethod
    def _extended(self, data: Dataset, more: Dataset) -> Dataset:
        """``data`` followed by separate test data."""

    @abstractmethod
    def _task(self, data: Dataset) -> Task: ...

    @abstractmethod
    def _fit(self, data: Dataset) -> Self: ...

    @abstractmethod
    def _exam(self, data: Dataset, start: int) -> Exam:
        """The test of this fitted model on the rows of ``data`` from ``start`` on."""

    @abstractmethod
    def _predictions(self, data: Dataset, times: Array) -> Array:
        """This fitted model's answers to a ``Exam``."""

    @abstractmethod
    def _baselines(self, seen: Dataset, data: Dataset, times: Array) -> dict[str, Array]:
        """The answers of simple methods that were fitted on ``seen``, as this model was."""

    def _searched(self, data: Dataset, names: Collection[str], whole: bool) -> tuple[Self, Dataset]:
        """The model and the part of ``data`` for a search of these names. With ``whole``, rows keep their numbers."""
        return self, data

    def _scores(self, plan: Plan, wiring: Wiring, settings: Sequence[tuple[Gains, Ridge]]) -> list[Score]:
        """Score candidates that share their weights and every parameter of this model but the ridge."""
        return score_batch(plan, wiring, settings)

    def _bounds(self, predicted: Array, level: float) -> tuple[Array, Array] | None:
        """The interval around this fitted model's answers, if it has one."""
        return None

    def _remarks(self) -> list[str]:
        """Sentences on what this fitted model chose for itself."""
        return []

    @staticmethod
    def _usual_reservoir() -> Reservoir:
        return Reservoir()

    def _reservoir(self) -> Reservoir:
        if self.reservoir is not None and not isinstance(self.reservoir, Reservoir):
            raise ValueError(f"reservoir={self.reservoir!r} is not allowed: pass an echolet.Reservoir, or None.")
        return self._usual_reservoir() if self.reservoir is None else self.reservoir

    def _ridge(self) -> Ridge:
        return ANY_RIDGE if is_auto(self.ridge) else check_number("ridge", self.ridge, 0)


def washout_for(washout: int | None, steps: int) -> int:
    """None is a tenth of the steps, up to a limit."""
    if washout is None:
        return min(steps // 10, _LONGEST_AUTO_WASHOUT)
    if check_integer("washout", washout, 0) >= steps:
        raise ValueError(
            f"washout={washout} leaves nothing to train on: the series has {steps} steps. "
            "Lower washout or pass a longer series."
        )
    return int(washout)
