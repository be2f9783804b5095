"""The saved form: a zip of ``format.json``, ``content.json`` and ``.npy`` arrays. Loading runs no code.

Values that JSON lacks are objects with a "type". Besides those of this file, a type is one of the classes registered
with ``stored``; its name and its fields' names are part of the format.
"""

import dataclasses
import functools
import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from scipy import sparse

import echolet
from echolet._support.arrays import Array, Layout
from echolet._support.checks import check_integer
from echolet._support.estimator import Estimator
from echolet._support.files import PathLike, replacing
from echolet._support.limits import check_memory
from echolet._support.outputs import check_format
from echolet.reservoirs.functions import FunctionError, Functions
from echolet.storage import indexes
from echolet.storage.field_types import check_field_types
from echolet.storage.migrations import FORMAT, migrated
from echolet.storage.registry import CLASSES


def _encode(value: Any, arrays: list[Array]) -> Any:
    def tagged(kind: str, fields: dict[str, Any]) -> dict[str, Any]:
        return {"type": kind, **{name: _encode(field, arrays) for name, field in fields.items()}}

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"type": "float", "text": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, pd.DataFrame | pd.Series):  # a matrix among the parameters, whose labels play no part
        value = value.to_numpy(float)
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"type": "array", "file": f"{len(arrays) - 1}.npy"}
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return tagged("tuple", {"items": list(value)})
    if isinstance(value, dict):
        return tagged("dict", {"items": [list(item) for item in value.items()]})
    if sparse.issparse(value):
        value = sparse.csr_array(value.reshape((value.shape[0], -1)) if value.ndim == 1 else value)
        width = {} if value.shape[0] == value.shape[1] else {"width": value.shape[1]}
        return tagged("sparse", {"values": value.data, "columns": value.indices, "starts": value.indptr, **width})
    if isinstance(value, pd.Index):
        return tagged("index", indexes.take_apart(value))
    if isinstance(value, Layout):
        value = dataclasses.replace(value, names=value.names and tuple(map(indexes.plain_label, value.names)))
    name = next((name for name, kind in CLASSES.items() if type(value) is kind), None)
    if name is None:
        hint = " Use the ridge readout, or store the model with pickle." if hasattr(value, "get_params") else ""
        raise ValueError(f"A {type(value).__name__} cannot be saved: Echolet's files hold no code, only data.{hint}")
    if isinstance(value, Estimator):
        return tagged(name, {"params": value.saved_params(), "fitted": getattr(value, "fitted_", None)})
    return tagged(name, {field.name: getattr(value, field.name) for field in dataclasses.fields(value)})


def _sparse(values: Array, columns: Array, starts: Array, width: int | None = None) -> sparse.csr_array:
    if not columns.dtype.kind == starts.dtype.kind == "i" or starts[-1] != len(values) or (np.diff(starts) < 0).any():
        raise ValueError("the indices of a sparse matrix do not fit its values")
    matrix = sparse.csr_array((values, columns, starts), shape=(len(starts) - 1, width or len(starts) - 1))
    matrix.check_format(full_check=True)
    return matrix


def _decode(
    fields: dict[str, Any], file: zipfile.ZipFile, unread: dict[str, zipfile.ZipInfo], format: int, functions: Functions
) -> Any:
    """An entry is read once at most, so that what is loaded is no larger than the file."""
    builders: dict[str, Callable[..., Any]] = {
        "float": lambda text: float(text),
        "array": lambda **array: np.load(io.BytesIO(file.read(unread.pop(array["file"]))), allow_pickle=False),
        "tuple": lambda items: tuple(items),
        "dict": lambda items: dict(items),
        "sparse": _sparse,
        "index": indexes.put_together,
    }
    name = fields.pop("type")
    if name in builders:
        return builders[name](**fields)
    kind = CLASSES[name]
    fields = migrated(name, fields, format, CLASSES)
    if issubclass(kind, Estimator):
        return kind.restored(fields["params"], fields["fitted"], functions)
    check_field_types(kind, fields)
    return kind(**fields)


def pack(stream: BinaryIO, value: Any) -> None:
    arrays: list[Array] = []
    content = json.dumps(_encode(value, arrays), allow_nan=False)
    with zipfile.ZipFile(stream, "w") as file:
        # ZipInfo leaves the clock out, so that equal models give equal files.
        file.writestr(zipfile.ZipInfo("format.json"), json.dumps({"format": FORMAT, "echolet": echolet.__version__}))
        file.writestr(zipfile.ZipInfo("content.json"), content)
        for number, array in enumerate(arrays):
            with file.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def _check_expansion(file: zipfile.ZipFile, size: int) -> None:
    """Echolet compresses nothing, so the entries of its files cannot hold more than the file does."""
    claimed = sum(entry.file_size for entry in file.infolist())
    if claimed > size or any(entry.compress_type != zipfile.ZIP_STORED for entry in file.infolist()):
        raise ValueError(f"its {size:,} bytes would expand to {claimed:,}, and Echolet's files are not compressed")


def unpack(stream: BinaryIO, name: str, functions: Functions | None = None) -> Any:
    """``name`` is what to call the stream in an error."""
    size = stream.seek(0, io.SEEK_END)
    check_memory(2 * size, f"Loading {name}", "Load it on a larger machine.")
    try:
        with zipfile.ZipFile(stream) as file:
            _check_expansion(file, size)
            header = json.loads(file.read("format.json"))
            if check_integer("format", header["format"], 1) <= FORMAT:
                unread = {each.filename: each for each in file.infolist()}
                decode = functools.partial(
                    _decode, file=file, unread=unread, format=header["format"], functions=functions or Functions()
                )
                return json.loads(file.read("content.json"), object_hook=decode)
    except FunctionError:
        raise
    except Exception as error:  # damage can surface as almost any error of zipfile, json, NumPy or pandas
        raise ValueError(f"{name} is damaged, or was not saved by Echolet: {repr(error)[:300]}") from error
    raise ValueError(
        f"{name} has format {header['format']}, from Echolet {header.get('echolet')}. This is Echolet "
        f"{echolet.__version__}, which reads formats up to {FORMAT}. Upgrade it."
    )


def write(path: PathLike, value: Any) -> None:
    check_format(path, Path(path).suffix, (".echolet", ".pkl", ".pickle", ".joblib"))
    with replacing(path) as stream:
        pack(stream, value)


def read(path: PathLike, functions: Functions | None = None) -> Any:
    if not Path(path).is_file():
        raise ValueError(f"There is no file {path}.")
    with open(path, "rb") as stream:
        return unpack(stream, str(path), functions)
