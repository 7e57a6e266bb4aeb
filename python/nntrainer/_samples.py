"""NumPy arrays as the C API takes them, copied only if their type or order requires it."""

import ctypes
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nntrainer import _native

Arrays: TypeAlias = ArrayLike | tuple[ArrayLike, ...]
"""One array with the samples along axis 0, or a tuple with one for each input or label."""

# In the order of nntrainer_type_e.
_TYPES = {
    np.dtype(name): number
    for number, name in enumerate(("float32", "int32", "int64", "uint8", "float64"))
}


def as_array(values: ArrayLike, dtype: type[np.generic] | None = None) -> NDArray[Any]:
    """Contiguous, and of `dtype` or else the nearest type that the C API takes."""
    array = np.asarray(values)
    if (
        dtype is None
        and array.dtype in _TYPES
        and (flags := array.flags).c_contiguous
        and flags.aligned
    ):
        return array
    if array.dtype.kind not in "biuf":
        raise _native.Error(f"an array holds {array.dtype}; give real numbers")
    if dtype is None and array.dtype not in _TYPES:
        dtype = np.int64 if np.can_cast(array.dtype, np.int64) else np.float64
    return np.require(array, dtype, ("C_CONTIGUOUS", "ALIGNED"))


def column_names(values: object) -> list[str] | None:
    """Those of a data frame, unless they are only its default numbers."""
    if isinstance(values, np.ndarray):
        return None
    names = list(getattr(values, "columns", ()))
    return None if names == list(range(len(names))) else [str(name) for name in names]


def take_columns(frame: Any, order: list[int]) -> NDArray[Any]:
    """Column by column, since one that is left out may hold text."""
    names = list(frame.columns)
    return np.stack([as_array(frame[names[position]]) for position in order], axis=1)


def _as_arrays(arrays: Arrays | None) -> list[NDArray[Any]]:
    if arrays is None:
        return []
    return [as_array(each) for each in (arrays if isinstance(arrays, tuple) else (arrays,))]


def _describe(arrays: list[NDArray[Any]]) -> ctypes.Array[_native.Array] | None:
    if not arrays:
        return None
    described = (_native.Array * len(arrays))()
    for k, array in enumerate(arrays):
        shape = (ctypes.c_int64 * array.ndim)(*array.shape)
        described[k] = _native.Array(
            array.ctypes.data, array.size, _TYPES[array.dtype], array.ndim, shape
        )
    return described


def samples(x: Arrays, y: Arrays | None = None) -> _native.Samples:
    inputs, labels = _as_arrays(x), _as_arrays(y)
    if not inputs or any(array.ndim == 0 for array in inputs + labels):
        raise _native.Error("give arrays with the samples along axis 0")
    result = _native.Samples(
        len(inputs[0]), _describe(inputs), len(inputs), _describe(labels), len(labels)
    )
    result.keep_alive = (inputs, labels)
    return result
