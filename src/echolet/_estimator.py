"""scikit-learn's estimator base, with misspelt parameters answered by the near match."""

import functools
from typing import Any, Self

from sklearn.base import BaseEstimator

from echolet._checks import check_names


class Estimator(BaseEstimator):
    def __new__(cls, *args: Any, **params: Any) -> Self:
        if cls.__module__.startswith("echolet."):  # a user's subclass may take more
            check_names(params, cls._parameter_names(), cls.__name__)
        return super().__new__(cls)

    @classmethod
    @functools.cache
    def _parameter_names(cls) -> tuple[str, ...]:
        return tuple(cls._get_param_names())

    def set_params(self, **params: Any) -> Self:
        """Change parameters. They take effect at the next ``fit``."""
        check_names([name.partition("__")[0] for name in params], self._parameter_names(), type(self).__name__)
        return super().set_params(**params)
