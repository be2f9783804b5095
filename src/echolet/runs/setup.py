"""What a run was asked to do, as it is stored."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from echolet._support.estimator import Estimator
from echolet.reservoirs.functions import name_of
from echolet.runs.aims import Aims
from echolet.runs.space import Space
from echolet.storage.registry import stored

_NO_EFFECT = "workers", "progress"  # a model's parameters that change no number


@stored("setup")
@dataclass(frozen=True)
class Setup:
    """Attributes
    ----------
    identity : dict
        In words, everything that the scores depend on. A run resumes only under the same identity.
    rows, search_rows : int
        All rows, and those that the search saw.
    notes : list of str
        What the reader reported about the data.
    command : str or None
        The command line that started the run.
    sharing : int
        How many trials in a row have the same connectivities, where the automatic or random method draws those.
    aims : Aims or None
        The roles, limits and trade-offs of an objective. None for a search of one of Echolet's models.
    even : bool
        Whether random draws go through a small list of choices before they repeat one.
    """

    method: str
    space: Space
    loss_name: str
    instances: int
    random_state: int
    identity: dict[str, str]
    rows: int
    search_rows: int
    notes: list[str]
    command: str | None
    versions: dict[str, str]
    sharing: int = 4
    aims: Aims | None = None
    even: bool = True


def describe_model(model: Any) -> str:
    """Python that builds the unfitted model. scikit-learn's own repr abbreviates, and depends on global settings."""
    defaults = {name: each.default for name, each in inspect.signature(type(model)).parameters.items()}

    def text(value: Any) -> str:
        if isinstance(value, Estimator):
            return describe_model(value)
        if hasattr(value, "get_params"):  # scikit-learn's own, which may have no defaults
            return f"{type(value).__name__}({', '.join(f'{k}={v!r}' for k, v in value.get_params(deep=False).items())})"
        if callable(value):
            return name_of(value) if hasattr(value, "__name__") else "function"
        if isinstance(value, dict) and any(callable(each) or isinstance(each, np.ndarray) for each in value.values()):
            return f"{{{', '.join(f'{key!r}: {text(each)}' for key, each in value.items())}}}"
        value = value.toarray() if sparse.issparse(value) else value.to_numpy() if hasattr(value, "to_numpy") else value
        return repr(value.tolist() if hasattr(value, "tolist") else value)

    given = {name: text(value) for name, value in model.get_params(deep=False).items() if name not in _NO_EFFECT}
    return f"{type(model).__name__}({', '.join(f'{k}={v}' for k, v in given.items() if v != text(defaults.get(k)))})"
