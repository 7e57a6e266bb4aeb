"""A model: the C API with arrays, properties and exceptions."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import signal
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nntrainer import _native
from nntrainer._native import CancelledError, Error, List, Save, encode, encode_text, library
from nntrainer._samples import (
    Arrays,
    Chat,
    Path,
    as_array,
    column_names,
    holds_texts,
    messages_of,
    samples,
    take_columns,
)
from nntrainer.results import (
    Answers,
    Floats,
    Plan,
    Progress,
    Score,
    answers_of,
    output_shape,
    score_of,
)

Value: TypeAlias = Path | bool | int | float | None
Shapes: TypeAlias = dict[str, tuple[int, ...]]

_FORMAT_ONNX = 4


class Model:
    """A network with its weights and training state.

    `settings` change keys of the file, as `set` does. Calls from several threads take turns, and
    release the GIL while they compute.
    """

    def __init__(self, path: Path, settings: Mapping[str, Value] | None = None) -> None:
        """Read an .ini, .onnx, .tflite or .gguf file, or a Hugging Face folder."""
        handle = ctypes.c_void_p()
        library.ml_train_model_construct_with_conf(encode(path), handle)
        self._compile(handle, settings)

    @classmethod
    def from_string(
        cls, ini: str, settings: Mapping[str, Value] | None = None, directory: Path = ""
    ) -> Self:
        """Read the text of an INI file, whose relative paths start from `directory`."""
        handle = ctypes.c_void_p()
        library.nntrainer_model_construct_from_string(encode(ini), encode(directory), handle)
        model = cls.__new__(cls)
        model._compile(handle, settings)
        return model

    def _compile(self, handle: ctypes.c_void_p, settings: Mapping[str, Value] | None) -> None:
        self._open_handle = handle
        self._finalizer = weakref.finalize(self, _destroy_quietly, handle)
        for key, value in (settings or {}).items():
            self.set(key, value)
        library.nntrainer_model_compile(handle)

    @property
    def _handle(self) -> ctypes.c_void_p:
        if not self._finalizer.alive:
            raise Error("the model is closed")
        return self._open_handle

    def close(self) -> None:
        """Free the model now, rather than when it is collected."""
        if self._finalizer.alive:
            library.ml_train_model_destroy(self._handle)
            self._finalizer.detach()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def set(self, key: str, value: Value) -> None:
        """Change a key of [model], or "section.key", and keep the weights. None is the default."""
        section, _, name = key.rpartition(".")
        text = value if isinstance(value, os.PathLike) else "" if value is None else str(value)
        library.nntrainer_model_set(
            self._handle, encode(section or "model"), encode(name), encode(text)
        )

    def fit(
        self,
        x: Arrays | None = None,
        y: Arrays | None = None,
        *,
        valid: tuple[Arrays, Arrays | None] | Path | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        **settings: Value,
    ) -> list[Progress]:
        """Train, and return where each epoch ended. After `cancel`, that is fewer epochs.

        Labels may be class numbers or names. Without `x`, the samples are the files that the model
        names. `valid` is inputs and labels, or a path.
        `settings` are keys of [model], such as `epochs` or `checkpoint`, and they persist.
        """
        if x is None and y is not None:
            raise Error("labels were given without inputs")
        for key, value in settings.items():
            self.set(key, value)
        held_out = valid if valid is None or isinstance(valid, tuple | list) else (valid, None)
        history: list[Progress] = []

        def follow(pointer: Any, _user_data: object) -> None:
            now = Progress(*(getattr(pointer[0], field.name) for field in fields(Progress)))
            if now.epoch_done:
                history.append(now)
            if on_progress:
                on_progress(now)

        with self._calling_back(follow) as callback:
            library.nntrainer_model_fit(
                self._handle,
                None if x is None else self._samples(x, y, training=True),
                None if held_out is None else self._samples(*held_out),
                _native.ProgressCallback(callback),
                None,
            )
        return history

    def train_step(self, x: Arrays, y: Arrays | None = None) -> float:
        """Take one step with all the samples as its batch. Return the loss before the update."""
        loss = ctypes.c_float()
        library.nntrainer_model_train_step(self._handle, self._samples(x, y, training=True), loss)
        return loss.value

    def evaluate(self, x: Arrays | None = None, y: Arrays | None = None) -> Score:
        """Score the samples, or else the test or validation file that the model names."""
        metrics = ctypes.POINTER(_native.Metrics)()
        given = None if x is None else self._samples(x, y)
        library.nntrainer_model_measure(self._handle, given, metrics)
        try:
            return score_of(metrics[0])
        finally:
            library.nntrainer_metrics_destroy(metrics)

    def answer(self, x: Arrays) -> Answers:
        """Compute every output, each shaped as by `predict`, and the classes that they pick."""
        return self._answer(self._samples(x))

    def _answer(self, given: _native.Samples) -> Answers:
        answers = ctypes.POINTER(_native.Answers)()
        library.nntrainer_model_answer(self._handle, given, answers)
        try:
            return answers_of(answers[0], [shape for _, shape in self._list(List.OUTPUTS)])
        finally:
            library.nntrainer_answers_destroy(answers)

    def predict(self, x: Arrays) -> Floats:
        """Compute the model's only output, without the leading axes of extent 1 of a sample."""
        if len(declared := self._list(List.OUTPUTS)) > 1:
            raise Error(f"the model has {len(declared)} outputs; use predict_all")
        return self._predict(x, declared)[0]

    def predict_all(self, x: Arrays) -> list[Floats]:
        """Compute every output, each shaped as by `predict`."""
        return self._predict(x, self._list(List.OUTPUTS))

    def _predict(self, x: Arrays, ports: list[tuple[str, tuple[int, ...]]]) -> list[Floats]:
        handle, given, entry = self._handle, self._samples(x), _native.Entry()
        if not given.are_arrays:
            return self._answer(given).outputs
        outputs, room = [], (_native.Output * len(ports))()
        for index, (_, declared) in enumerate(ports):
            library.nntrainer_model_describe_prediction(handle, given, index, entry)
            shape = output_shape(entry.shape[: entry.rank], declared)
            outputs.append(y := np.empty(shape, np.float32))
            room[index] = _native.Output(y.ctypes.data, y.size)
        library.nntrainer_model_predict(handle, given, room, len(room))
        return outputs

    def generate(
        self,
        prompt: str | Chat,
        *,
        on_token: Callable[[int, str], object] | None = None,
        stop: str | Sequence[str] | None = None,
        **settings: Value,
    ) -> str:
        """Answer a user's turn, or messages that each have a "role" and a "content".

        `on_token` gets each token and the text that it completes. If it returns False, or after
        `cancel`, the result is the answer so far. `stop` and `settings` are keys of [model], such
        as `max_tokens` or `temperature`, and they persist.
        """
        if stop is not None:
            settings["stop"] = (
                json.dumps([stop] if isinstance(stop, str) else list(stop)) if stop else None
            )
        for key, value in settings.items():
            self.set(key, value)
        turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        messages = messages_of(turns)
        pieces: list[str] = []

        def follow(token: int, text: bytes, _user_data: object) -> bool:
            pieces.append(text.decode())
            return on_token is None or on_token(token, pieces[-1]) is not False

        with self._calling_back(follow) as callback:
            library.nntrainer_model_generate(
                self._handle, messages, len(messages), _native.TokenCallback(callback), None, None
            )
        return "".join(pieces)

    def tokenize(self, path: Path) -> list[tuple[NDArray[np.int32], NDArray[np.int32]]]:
        """Read a language model's samples as tokens and labels, which are -100 if not scored."""
        found = []

        def keep(tokens: Any, scored: Any, count: int, _user_data: object) -> None:
            ids = np.ctypeslib.as_array(tokens, (count,)).copy()
            found.append((ids, np.where(np.ctypeslib.as_array(scored, (count,)), ids, -100)))

        with self._calling_back(keep) as callback:
            library.nntrainer_model_tokenize(
                self._handle, encode(path), _native.SampleCallback(callback), None
            )
        return found

    def cancel(self) -> None:
        """End the call that is running, after its current batch. Later calls are not affected."""
        with contextlib.suppress(Error):  # once the model is closed, nothing runs
            library.nntrainer_model_cancel(self._handle)

    def pause(self) -> None:
        """Make training, under way or yet to start, wait before its next step until `resume`.

        Meanwhile any checkpoint is current and memory is released. `cancel` also ends a pause.
        """
        library.nntrainer_model_pause(self._handle)

    def resume(self) -> None:
        """End a pause, from any thread."""
        library.nntrainer_model_resume(self._handle)

    def release_memory(self) -> None:
        """Free all but the weights and the optimizer's state. The next call makes what it needs."""
        library.nntrainer_model_release_memory(self._handle)

    def plan(self) -> Plan:
        """Work out the memory that the model needs, as the tool's `check` does."""
        figures = (ctypes.c_int64 * len(fields(Plan)))()
        library.nntrainer_model_plan(self._handle, figures)
        return Plan(*figures)

    @property
    def outputs(self) -> Shapes:
        """The shape of one sample of each output."""
        return dict(self._list(List.OUTPUTS))

    @property
    def inputs(self) -> Shapes:
        """The shape of one sample of each input. An extent that the samples decide is -1."""
        return dict(self._list(List.INPUTS))

    @property
    def labels(self) -> Shapes:
        """The shape of one sample of each label."""
        return dict(self._list(List.LABELS))

    @property
    def tensors(self) -> Shapes:
        """Every stored tensor, with the name and shape that it has in a .safetensors file."""
        return dict(self._list(List.TENSORS))

    @property
    def trained_tensors(self) -> Shapes:
        """Those that training changes, moving statistics included, in a stable order."""
        return dict(self._list(List.TRAINED))

    @property
    def class_names(self) -> list[str]:
        """Empty unless training saw labels that were names."""
        return [name for name, _ in self._list(List.CLASSES)]

    @property
    def epoch(self) -> int:
        """Completed epochs, from which `continue_train` goes on."""
        epoch = ctypes.c_int64()
        library.nntrainer_model_get_epoch(self._handle, epoch)
        return epoch.value

    def add_class(self, name: str = "") -> None:
        """Give the head one more output. The logits of the others stay as they are."""
        library.nntrainer_model_add_class(self._handle, encode_text(name))

    def get_tensors(self, *names: str) -> dict[str, Floats]:
        """Copy the named tensors out, or all of them."""
        shapes = self.tensors
        # The C API reports a name that is unknown.
        copies = {name: np.empty(shapes.get(name, 0), np.float32) for name in names or shapes}
        for name, copy in copies.items():
            library.nntrainer_model_get_tensor(
                self._handle, encode(name), copy.ctypes.data, copy.size
            )
        return copies

    def set_tensors(self, tensors: Mapping[str, ArrayLike]) -> None:
        """Replace tensors. If a name, shape or value is refused, none is replaced."""
        shapes = self.tensors
        arrays = {name: as_array(values, np.float32) for name, values in tensors.items()}
        for name, array in arrays.items():
            if name not in shapes:
                self.get_tensors(name)  # raises, with the nearest name
            if array.shape != shapes[name]:
                raise Error(f"{name} has the shape {shapes[name]}, but got {array.shape}")
            if not np.isfinite(array).all():
                raise Error(f"{name} got a value that is not finite")
        for name, array in arrays.items():
            library.nntrainer_model_set_tensor(
                self._handle, encode(name), array.ctypes.data, array.size
            )

    def save(self, path: Path) -> None:
        """Write the weights to a .safetensors or .bin file, which is replaced whole or not at all."""
        library.nntrainer_model_save_weights(self._handle, encode(path), Save.WEIGHTS)

    def save_checkpoint(self, path: Path) -> None:
        """Write the weights with the optimizer's state and the counters."""
        library.nntrainer_model_save_weights(self._handle, encode(path), Save.CHECKPOINT)

    def save_delta(self, path: Path) -> None:
        """Write only what trained to a .safetensors file, which loads onto the same base alone."""
        library.nntrainer_model_save_weights(self._handle, encode(path), Save.DELTA)

    def export_onnx(self, path: Path) -> None:
        """Write the graph and the weights, for any inference engine."""
        library.ml_train_model_save(self._handle, encode(path), _FORMAT_ONNX)

    def export(self, path: Path, *, only_trained: bool = False, quantized_bits: int = 0) -> None:
        """Write the format that the name tells: for a language model, .gguf or a folder."""
        library.nntrainer_model_export(self._handle, encode(path), only_trained, quantized_bits)

    def load(self, path: Path, *, partial: bool = False) -> None:
        """Read any file that a model saves, or a PEFT folder. With `partial`, only what matches."""
        library.nntrainer_model_load_weights(self._handle, encode(path), partial)

    def summary(self) -> str:
        """List the layers and their shapes, for people to read."""
        text = ctypes.c_char_p()
        library.ml_train_model_get_summary(self._handle, 0, text)
        try:
            return (text.value or b"").decode(errors="replace")
        finally:
            _native.free(text)

    @contextlib.contextmanager
    def _calling_back(self, function: Callable[..., object]) -> Iterator[Callable[..., object]]:
        """Wrap a callback for one call of the C API, through which no exception can pass.

        What it raises, and Ctrl-C, cancel the call and are raised after it.
        """
        raised: list[BaseException] = []

        def stop(error: BaseException) -> None:
            raised.append(error)
            self.cancel()

        def guarded(*arguments: object) -> object:
            try:
                return False if raised else function(*arguments)
            except BaseException as error:  # noqa: BLE001
                stop(error)
                return False

        with _on_interrupt(lambda: stop(KeyboardInterrupt())), contextlib.suppress(CancelledError):
            yield guarded
        if raised:
            raise raised[0]

    def _samples(
        self, x: Arrays, y: Arrays | None = None, training: bool = False
    ) -> _native.Samples:
        labels = None if y is None else self._matched(List.LABELS, y, training)
        return samples(self._matched(List.INPUTS, x, training), labels)

    def _matched(self, which: List, arrays: Arrays, training: bool) -> Arrays:
        """The columns of a data frame are matched by their names."""
        first, *others = arrays if isinstance(arrays, tuple) and arrays else (arrays,)
        names = column_names(first)
        if names is None or (len(names) == 1 and (which == List.LABELS or holds_texts(first))):
            return arrays
        order, used = (ctypes.c_size_t * len(names))(), ctypes.c_size_t()
        texts = (ctypes.c_char_p * len(names))(*map(encode, names))
        library.nntrainer_model_match_columns(
            self._handle, which, texts, len(names), training, order, used
        )
        return (take_columns(first, order[: used.value]), *others)

    def _list(self, which: List) -> list[tuple[str, tuple[int, ...]]]:
        count, entry, entries = ctypes.c_size_t(), _native.Entry(), []
        library.nntrainer_model_count(self._handle, which, count)
        for index in range(count.value):
            library.nntrainer_model_describe(self._handle, which, index, entry)
            entries.append((os.fsdecode(entry.name), tuple(entry.shape[: entry.rank])))
        return entries


def _destroy_quietly(handle: ctypes.c_void_p) -> None:
    with contextlib.suppress(Error):  # a forked child has lost the models that were running
        library.ml_train_model_destroy(handle)


@contextlib.contextmanager
def _on_interrupt(action: Callable[[], None]) -> Iterator[None]:
    """Run `action` on Ctrl-C. ctypes would swallow a KeyboardInterrupt raised in a callback."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
