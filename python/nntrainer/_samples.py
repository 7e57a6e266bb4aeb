"""Samples as the C API takes them. Numbers are copied only if their type or order requires it."""

import ctypes
import os
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nntrainer import _native
from nntrainer._native import Error, Type, encode, encode_text


@dataclass(frozen=True)
class Sound:
    """Frames, or frames by channels, of int16 or of floats from -1 to 1.

    It is mixed to one channel, resampled, and cut or filled up with silence, as a file would be.
    """

    frames: ArrayLike
    sample_rate: int


@dataclass(frozen=True)
class Sequences:
    """One array for each sample, with its steps along axis 0.

    A list of arrays means the same, unless they happen to have one length.
    """

    each: Sequence[ArrayLike]


Path: TypeAlias = str | os.PathLike[str]
Chat: TypeAlias = Sequence[Mapping[str, str]]
Column: TypeAlias = ArrayLike | Path | Sound | Sequences | Sequence[ArrayLike | Path | Sound | Chat]
Arrays: TypeAlias = Column | tuple[Column, ...]
"""One input or label of all the samples, or a tuple with one for each input or label."""

_TYPES = {np.dtype(kind.name.lower()): kind for kind in Type if kind < Type.INT16}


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
        raise Error(f"an array holds {array.dtype}; give real numbers")
    if dtype is None and array.dtype not in _TYPES:
        dtype = np.int64 if np.can_cast(array.dtype, np.int64) else np.float64
    return np.require(array, dtype, ("C_CONTIGUOUS", "ALIGNED"))


def column_names(values: object) -> list[str] | None:
    """Those of a data frame, unless they are only its default numbers."""
    if isinstance(values, np.ndarray):
        return None
    names = list(getattr(values, "columns", ()))
    return None if names == list(range(len(names))) else [str(name) for name in names]


def holds_texts(frame: object) -> bool:
    return np.asarray(frame).dtype.kind in "OUT"


def take_columns(frame: Any, order: list[int]) -> NDArray[Any]:
    """Column by column, since one that is left out may hold text."""
    names = list(frame.columns)
    columns = [np.asarray(frame[names[position]]) for position in order]
    if all(column.dtype.kind in "biuf" for column in columns):
        return np.stack([as_array(column) for column in columns], axis=1)
    return np.stack([column.astype(object) for column in columns], axis=1)


def messages_of(chat: Chat) -> ctypes.Array[_native.Message]:
    return (_native.Message * len(chat))(
        *(_native.Message(encode_text(turn["role"]), encode_text(turn["content"])) for turn in chat)
    )


def _cell(value: object) -> bytes:
    if isinstance(value, str):
        return encode_text(value)
    if isinstance(value, int | np.integer | np.bool_):
        return b"%d" % int(value)
    if isinstance(value, float | np.floating) and not np.isnan(value):
        return repr(float(value)).encode()
    if value is None or str(value) in ("nan", "<NA>", "NaT"):
        return b""
    raise Error(f"a sample holds a {type(value).__name__}; give numbers or str")


def _is_ragged(items: Sequence[Any]) -> bool:
    first = items[0]
    if not isinstance(first, list | tuple) and np.ndim(first) == 0:
        return False
    return any(not isinstance(each, Sized) or len(each) != len(first) for each in items)


class _Columns:
    """Describes inputs and labels, and keeps alive what the descriptions point to."""

    def __init__(self) -> None:
        self._held: list[object] = []
        self.counts: list[int] = []

    def all_of(self, arrays: Arrays | None) -> ctypes.Array[_native.Array]:
        columns = () if arrays is None else arrays if isinstance(arrays, tuple) else (arrays,)
        return (_native.Array * len(columns))(*map(self._column, columns))

    def _column(self, values: Any) -> _native.Array:
        if isinstance(values, str | os.PathLike):
            return self._listed(Type.FILES, ctypes.c_char_p, [encode(values)])
        if isinstance(values, Sound):
            values = [values]
        if isinstance(values, Sequences):
            return self._sequences(values.each)
        if not isinstance(values, list | tuple):
            values = np.asarray(values)
            if values.ndim == 0:
                raise Error("give arrays with the samples along axis 0")
            if values.dtype.kind not in "OUT":
                self.counts.append(len(values))
                return self._numbers(values)
        if len(values) == 0:
            raise Error("there are 0 samples")
        return self._objects(values)

    def _objects(self, items: Any) -> _native.Array:
        first = items[0]
        if isinstance(first, os.PathLike):
            return self._listed(Type.FILES, ctypes.c_char_p, map(encode, items))
        if isinstance(first, Sound):
            return self._listed(Type.SOUNDS, _native.Sound, map(self._sound, items))
        if isinstance(first, list | tuple) and first and isinstance(first[0], Mapping):
            chats = (_native.Chat(messages_of(chat), len(chat)) for chat in items)
            return self._listed(Type.CHATS, _native.Chat, chats)
        if _is_ragged(items):
            return self._sequences(items)
        if not isinstance(first, str) and (array := np.asarray(list(items))).dtype.kind in "biufc":
            self.counts.append(len(array))
            return self._numbers(array)
        # As objects, since NumPy's texts all take the room of the longest.
        cells = np.asarray(items, object)
        described = self._listed(Type.TEXTS, ctypes.c_char_p, map(_cell, cells.flat))
        self.counts[-1] = len(cells)
        return described

    def _listed(self, kind: Type, element: Any, items: Iterable[object]) -> _native.Array:
        listed = list(items)
        array = (element * len(listed))(*listed)
        self._held.append(array)
        self.counts.append(len(listed))
        return _native.Array(ctypes.addressof(array), len(listed), kind)

    def _numbers(self, values: ArrayLike) -> _native.Array:
        array = as_array(values)
        self._held.append(array)
        shape = (ctypes.c_int64 * array.ndim)(*array.shape)
        return _native.Array(array.ctypes.data, array.size, _TYPES[array.dtype], array.ndim, shape)

    def _sequences(self, each: Iterable[ArrayLike]) -> _native.Array:
        return self._listed(Type.SEQUENCES, _native.Array, map(self._numbers, each))

    def _sound(self, sound: Sound) -> _native.Sound:
        frames = np.asarray(sound.frames)
        is_int16 = frames.dtype.kind == "i" and frames.itemsize == 2
        if frames.ndim not in (1, 2) or not (is_int16 or frames.dtype.kind == "f"):
            raise Error(
                f"a sound is {frames.shape} of {frames.dtype}; "
                "give frames, or frames by channels, of int16 or floats"
            )
        channels = frames.shape[1] if frames.ndim == 2 else 1
        if channels > len(frames) > 0:
            raise Error(f"a sound is {frames.shape}; put the frames along axis 0")
        frames = as_array(frames, np.int16 if is_int16 else np.float32)
        self._held.append(frames)
        kind = Type.INT16 if is_int16 else Type.FLOAT32
        return _native.Sound(frames.ctypes.data, len(frames), channels, sound.sample_rate, kind)


def samples(x: Arrays, y: Arrays | None = None) -> _native.Samples:
    columns = _Columns()
    inputs, labels = columns.all_of(x), columns.all_of(y)
    if not inputs:
        raise Error("give arrays with the samples along axis 0")
    # Files tell their own number, so the first column of another kind tells that of the rest.
    kinds = [each.type for each in (*inputs, *labels)]
    count = next(
        (n for n, kind in zip(columns.counts, kinds, strict=True) if kind != Type.FILES), 1
    )
    result = _native.Samples(count, inputs, len(inputs), labels, len(labels))
    result.keep_alive = columns
    result.are_arrays = max(kinds) < Type.INT16
    return result
