"""scikit-learn's estimator base, with misspelt parameters answered by the near match."""

import functools
import inspect
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from echolet._support.checks import check_names


@functools.cache
def parameter_names(kind: Any, /) -> tuple[str, ...]:
    return tuple(sorted(inspect.signature(kind.__init__).parameters.keys() - {"self"}))


@functools.cache
def _checked_names(kind: Any, /) -> tuple[str, ...]:
    return tuple(super(Estimator, kind)._get_param_names())


class Estimator(BaseEstimator):
    """Subclasses are dataclasses of their parameters. All that a fit learns is one value, ``fitted_``."""

    _fitted: Any

    def __new__(cls, *args: Any, **params: Any) -> Self:
        if cls.__module__.startswith("echolet."):  # a user's subclass may take more
            check_names(params, parameter_names(cls), cls.__name__)  # type: ignore[arg-type]
        return super().__new__(cls)

    @classmethod
    def _get_param_names(cls) -> list[str]:
        """scikit-learn reads the signature anew at each call, which is a tenth of a short fit."""
        return list(_checked_names(cls))  # type: ignore[arg-type]

    def set_params(self, **params: Any) -> Self:
        """Change parameters. They take effect at the next ``fit``."""
        check_names([name.partition("__")[0] for name in params], self.get_params(deep=False), type(self).__name__)
        return super().set_params(**params)

    def saved_params(self) -> dict[str, Any]:
        """The parameters as a file holds them."""
        return self.get_params(deep=False)

    @classmethod
    def restored(cls, params: dict[str, Any], fitted: Any, functions: Any) -> Self:
        """From what a file holds, and the functions that it cannot."""
        estimator = cls(**params)
        if fitted is not None:
            estimator.fitted_ = fitted
        return estimator

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def fitted_(self) -> Any:
        if not self.__sklearn_is_fitted__():  # scikit-learn's own check is a tenth of a stream's step
            check_is_fitted(self)
        return self._fitted

    @fitted_.setter
    def fitted_(self, fitted: Any) -> None:
        self._fitted = fitted
        self._set_attributes()

    def _set_attributes(self) -> None:
        """Derive from ``fitted_`` the attributes that users read."""
