"""Writing a model for use outside Python."""

import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_choice
from echolet._support.files import PathLike, replacing
from echolet.export.c import c_source
from echolet.export.graph import Program
from echolet.export.onnx import onnx_model

_USELESS = 0.01  # rounding errors of this share of an output's deviation
_STILL = 1e-12  # of an output's size. A smaller deviation is the rounding of a constant.


class Exportable(ABC):
    @abstractmethod
    def _program(self) -> Program: ...

    @abstractmethod
    def _trial(self, sample: Any) -> tuple[Array, Array]:
        """Inputs and measured outputs to try a program on. The rows with no measurement are judged."""

    def export(self, path: PathLike, *, dtype: str = "float64", sample: Any = None) -> float | None:
        """Write the fitted model as one C99 file if ``path`` ends in .c, or as ONNX if it ends in .onnx.

        With ``dtype="float32"`` it first measures the rounding, on the inputs ``sample`` or on some that it kept from
        training. It returns the root mean square error as a share of the outputs' deviation, and refuses over 1%.
        """
        target, dtype = Path(path), check_choice("dtype", _name_of(dtype), ("float64", "float32"))
        if target.suffix.lower() not in (".c", ".onnx"):
            raise ValueError(f"Cannot export to {path}: the name must end in .c or .onnx.")
        program, error, note = self._program(), None, ""
        if dtype == "float32":
            error = _rounding_error(program, *self._trial(sample))
            note = f"In float32 its outputs were off by {100 * error:.2g}% of their deviation."
            if not error <= _USELESS:
                remedy = "Export it so, or fit it with a larger ridge and with any large offset taken out of the data."
                raise ValueError(f"This model needs float64. {note} {remedy}")
        if target.suffix.lower() == ".c":
            name = re.sub(r"\W", "_", target.stem, flags=re.ASCII)
            content = c_source(program, name if name[0].isalpha() else f"model_{name}", dtype, note).encode()
        else:
            content = onnx_model(program, dtype, note)
        with replacing(target) as file:
            file.write(content)
        return error


def _name_of(dtype: Any) -> Any:
    return np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else dtype


def _rounding_error(program: Program, inputs: Array, measured: Array) -> float:
    """Of the worst output. One that stands still is judged by its size."""
    with np.errstate(all="ignore"):
        exact, rounded = (program.evaluate(inputs, measured, dtype) for dtype in ("float64", "float32"))
        judged = np.isnan(measured).all(axis=1)
        errors = np.sqrt(np.mean((rounded - exact)[judged] ** 2, axis=0))
        sizes = np.abs(exact).max(axis=0) + 1e-300
        sizes = np.where(exact.std(axis=0) > _STILL * sizes, exact.std(axis=0), sizes)
        return float(np.nan_to_num(errors / sizes, nan=np.inf, posinf=np.inf).max())
