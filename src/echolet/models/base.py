"""What the estimators share."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from echolet._support.arrays import Array
from echolet._support.estimator import Estimator
from echolet._support.files import PathLike
from echolet.data.dataset import Dataset
from echolet.models.protocols import SearchSpec
from echolet.reservoirs import Reservoir
from echolet.reservoirs.reservoir import unaltered
from echolet.storage import archive
from echolet.validation.folds import RollingFolds, checked_folds
from echolet.validation.losses import Loss


class Model(Estimator):
    """With ``data_names``, ``dataset``, ``plan`` and ``fit_dataset``, a subclass is ``Tunable``."""

    reservoir: Reservoir | None
    ridge: float | str

    def set_params(self, **params: Any) -> Self:
        """Change parameters, the reservoir's too (``reservoir__leak_rate``). They take effect at the next ``fit``."""
        if params.get("reservoir", self.reservoir) is None and any(name.startswith("reservoir__") for name in params):
            params["reservoir"] = self._usual_reservoir()
        return super().set_params(**params)

    def save(self, path: PathLike) -> None:
        """Write the fitted model, weights included, for ``echolet.load``. A failure leaves an earlier file intact."""
        check_is_fitted(self)
        archive.write(path, self)

    def fit_instance(self, data: Dataset, like: Any) -> Any:
        return self.fit_dataset(data)  # type: ignore[attr-defined]

    def measured_rows(self, data: Dataset) -> Array:
        return np.arange(len(data))

    def with_test(self, data: Dataset, test: Dataset) -> Dataset:
        return data.followed_by(test)

    def search_spec(self, data: Dataset, names: Collection[str], cv: Any, loss: Any) -> SearchSpec:
        folds = checked_folds(cv, RollingFolds)
        return SearchSpec(self._with_reservoir(), data, folds, Loss.of("nrmse" if loss is None else loss))

    def _with_reservoir(self, **params: Any) -> Any:
        return clone(self).set_params(reservoir=clone(self._reservoir()), **params)

    @staticmethod
    def _usual_reservoir() -> Reservoir:
        return Reservoir()

    def _reservoir(self) -> Reservoir:
        if self.reservoir is not None and not isinstance(self.reservoir, Reservoir):
            raise ValueError(f"reservoir={self.reservoir!r} is not allowed: pass an echolet.Reservoir, or None.")
        return self._usual_reservoir() if self.reservoir is None else unaltered(self.reservoir)
