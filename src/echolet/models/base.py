"""What the models share, and what the search needs from any of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from echolet._arrays import Array, Layout
from echolet._checks import check_integer, check_number, is_auto
from echolet._estimator import Estimator
from echolet._files import PathLike
from echolet.models import archive
from echolet.models.dataset import Dataset
from echolet.models.engine import ANY_RIDGE, Ridge, fit_readout
from echolet.models.task import Checkpoint, Readout, Task
from echolet.reservoirs.reservoir import Reservoir
from echolet.validation.folds import RollingFolds, cut_folds
from echolet.validation.losses import Loss

_LONGEST_AUTO_WASHOUT = 300
_UNVALIDATED_RIDGE = 1.0


@dataclass(frozen=True)
class Exam:
    """Where a model is put to the test: the steps it predicts from, and the truth (steps, horizon, channels)."""

    times: Array
    truth: Array


class Model(Estimator, ABC):
    reservoir: Reservoir | None
    ridge: float | str
    washout: int | str

    _data_names: ClassVar[tuple[str, ...]]  # the arguments of ``fit``
    _default_loss: ClassVar[str] = "nrmse"

    def set_params(self, **params: Any) -> Self:
        """Change parameters, the reservoir's too (``reservoir__leak_rate``). They take effect at the next ``fit``."""
        if params.get("reservoir", self.reservoir) is None and any(name.startswith("reservoir__") for name in params):
            params["reservoir"] = Reservoir()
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
    def _baselines(self, train: Dataset, data: Dataset, times: Array) -> dict[str, Array]:
        """The answers of simple methods that were fitted on ``train``, as this model was."""

    def _reservoir(self) -> Reservoir:
        if self.reservoir is not None and not isinstance(self.reservoir, Reservoir):
            raise ValueError(f"reservoir={self.reservoir!r} is not allowed: pass an echolet.Reservoir, or None.")
        return Reservoir() if self.reservoir is None else self.reservoir

    def _ridge(self) -> Ridge:
        return ANY_RIDGE if is_auto(self.ridge) else check_number("ridge", self.ridge, 0)

    def _washout(self, steps: int) -> int:
        if is_auto(self.washout):
            return min(steps // 10, _LONGEST_AUTO_WASHOUT)
        if (washout := check_integer("washout", self.washout, 0)) >= steps:
            raise ValueError(
                f"washout={washout} leaves nothing to train on: the series has {steps} steps. "
                "Lower washout or pass a longer series."
            )
        return washout

    def _train(self, task: Task, inputs: Layout) -> tuple[Reservoir, Readout, float, Checkpoint]:
        """Draw the weights and solve the readout, without touching the model."""
        ridge, folds = self._ridge(), []
        reservoir = clone(self._reservoir())._draw(task.drive.shape[1], inputs)
        if isinstance(ridge, tuple):
            try:
                folds = cut_folds(RollingFolds(), task.usable, len(task.drive), task.reach)
            except ValueError:  # too few rows to validate on
                ridge = _UNVALIDATED_RIDGE
        return reservoir, *fit_readout(task, reservoir._wiring, reservoir._gains, ridge, folds, Loss("nrmse"))
