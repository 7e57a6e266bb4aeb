"""The declarations of nntrainer-extensions.h. Failures become exceptions, messages go to logging."""

import atexit
import contextlib
import ctypes
import enum
import logging
import os
from ctypes import POINTER, c_bool, c_char_p, c_double, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

_MAX_RANK = 8
_OUT_OF_MEMORY = -12
_PERMISSION_DENIED = -13
_CANCELLED = -125


class Error(Exception):
    """Bad input or a failed run. The message says where, what was found and what would work."""

    def __init__(self, message: str, code: int = -22) -> None:
        super().__init__(message)
        self.code = code


class CancelledError(Error):
    """`Model.cancel` ended a scoring or a prediction."""


class List(enum.IntEnum):
    INPUTS = 0
    LABELS = 1
    OUTPUTS = 2
    TENSORS = 3
    TRAINED = 4
    CLASSES = 5


class Save(enum.IntEnum):
    WEIGHTS = 0
    CHECKPOINT = 1
    DELTA = 2


class Type(enum.IntEnum):
    FLOAT32 = 0
    INT32 = 1
    INT64 = 2
    UINT8 = 3
    FLOAT64 = 4
    INT16 = 5
    TEXTS = 6
    FILES = 7
    SEQUENCES = 8
    SOUNDS = 9
    CHATS = 10


class Array(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("count", c_size_t),
        ("type", c_int),
        ("rank", c_int),
        ("shape", POINTER(c_int64)),
    )


class Sound(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("frames", c_size_t),
        ("channels", c_int),
        ("sample_rate", c_int),
        ("type", c_int),
    )


class Samples(ctypes.Structure):
    _fields_ = (
        ("count", c_size_t),
        ("inputs", POINTER(Array)),
        ("input_count", c_size_t),
        ("labels", POINTER(Array)),
        ("label_count", c_size_t),
    )


class Output(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("count", c_size_t))


class Entry(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("rank", c_int), ("shape", c_int64 * _MAX_RANK))


class Progress(ctypes.Structure):
    _fields_ = (
        ("epoch", c_int64),
        ("epochs", c_int64),
        ("step", c_int64),
        ("samples", c_int64),
        ("epoch_samples", c_int64),
        ("loss", c_double),
        ("valid_loss", c_double),
        ("valid_accuracy", c_double),
        ("epoch_done", c_bool),
        ("tokens", c_int64),
    )


class Confusion(ctypes.Structure):
    _fields_ = (("label", c_char_p), ("predicted", c_char_p), ("count", c_int64))


class Metrics(ctypes.Structure):
    _fields_ = (
        ("samples", c_int64),
        ("loss", c_double),
        ("accuracy", c_double),
        ("tokens", c_int64),
        ("mae", c_double),
        ("rmse", c_double),
        ("r2", c_double),
        ("f1", c_double),
        ("macro_f1", c_double),
        ("rejected", c_double),
        ("confusion", POINTER(Confusion)),
        ("confusion_count", c_size_t),
    )


class Answers(ctypes.Structure):
    _fields_ = (
        ("count", c_size_t),
        ("outputs", POINTER(Array)),
        ("output_count", c_size_t),
        ("classes", POINTER(c_char_p)),
        ("sources", POINTER(c_char_p)),
    )


class Message(ctypes.Structure):
    _fields_ = (("role", c_char_p), ("content", c_char_p))


class Chat(ctypes.Structure):
    _fields_ = (("messages", POINTER(Message)), ("count", c_size_t))


TokenCallback = ctypes.CFUNCTYPE(c_bool, ctypes.c_int32, c_char_p, c_void_p)
SampleCallback = ctypes.CFUNCTYPE(
    None, POINTER(ctypes.c_int32), POINTER(ctypes.c_uint8), c_size_t, c_void_p
)
ProgressCallback = ctypes.CFUNCTYPE(None, POINTER(Progress), c_void_p)
_LogCallback = ctypes.CFUNCTYPE(None, c_int, c_char_p, c_void_p)

_MODEL = c_void_p
_SAMPLES = POINTER(Samples)
_PARAMETERS = {
    "ml_train_model_construct_with_conf": (c_char_p, POINTER(_MODEL)),
    "ml_train_model_destroy": (_MODEL,),
    "ml_train_model_get_summary": (_MODEL, c_int, POINTER(c_char_p)),
    "ml_train_model_save": (_MODEL, c_char_p, c_int),
    "nntrainer_set_log_callback": (c_void_p, c_void_p),
    "nntrainer_attach_file": (c_char_p, c_int, c_int64, c_int64),
    "nntrainer_attach_bytes": (c_char_p, c_char_p, c_size_t),
    "nntrainer_detach_file": (c_char_p,),
    "nntrainer_set_scratch_folder": (c_char_p,),
    "nntrainer_model_construct_from_string": (c_char_p, c_char_p, POINTER(_MODEL)),
    "nntrainer_model_set": (_MODEL, c_char_p, c_char_p, c_char_p),
    "nntrainer_model_compile": (_MODEL,),
    "nntrainer_model_count": (_MODEL, c_int, POINTER(c_size_t)),
    "nntrainer_model_describe": (_MODEL, c_int, c_size_t, POINTER(Entry)),
    "nntrainer_model_describe_prediction": (_MODEL, _SAMPLES, c_size_t, POINTER(Entry)),
    "nntrainer_model_get_tensor": (_MODEL, c_char_p, c_void_p, c_size_t),
    "nntrainer_model_set_tensor": (_MODEL, c_char_p, c_void_p, c_size_t),
    "nntrainer_model_add_class": (_MODEL, c_char_p),
    "nntrainer_model_match_columns": (
        _MODEL,
        c_int,
        POINTER(c_char_p),
        c_size_t,
        c_bool,
        POINTER(c_size_t),
        POINTER(c_size_t),
    ),
    "nntrainer_model_fit": (_MODEL, _SAMPLES, _SAMPLES, ProgressCallback, c_void_p),
    "nntrainer_model_train_step": (_MODEL, _SAMPLES, POINTER(c_float)),
    "nntrainer_model_measure": (_MODEL, _SAMPLES, POINTER(POINTER(Metrics))),
    "nntrainer_model_answer": (_MODEL, _SAMPLES, POINTER(POINTER(Answers))),
    "nntrainer_model_predict": (_MODEL, _SAMPLES, POINTER(Output), c_size_t),
    "nntrainer_model_cancel": (_MODEL,),
    "nntrainer_model_pause": (_MODEL,),
    "nntrainer_model_resume": (_MODEL,),
    "nntrainer_model_release_memory": (_MODEL,),
    "nntrainer_model_plan": (_MODEL, POINTER(c_int64)),
    "nntrainer_model_get_epoch": (_MODEL, POINTER(c_int64)),
    "nntrainer_model_save_weights": (_MODEL, c_char_p, c_int),
    "nntrainer_model_load_weights": (_MODEL, c_char_p, c_bool),
    "nntrainer_model_export": (_MODEL, c_char_p, c_bool, c_int),
    "nntrainer_model_generate": (
        _MODEL,
        POINTER(Message),
        c_size_t,
        TokenCallback,
        c_void_p,
        c_void_p,
    ),
    "nntrainer_model_tokenize": (_MODEL, c_char_p, SampleCallback, c_void_p),
}


def _check(status: int, *_: object) -> None:
    if status == 0:
        return
    message = library.nntrainer_last_error().decode(errors="replace")
    if status == _OUT_OF_MEMORY:
        raise MemoryError(message)
    if status == _PERMISSION_DENIED:
        raise PermissionError(message)
    raise (CancelledError if status == _CANCELLED else Error)(message, status)


def _load() -> ctypes.CDLL:
    # A process has one C++ runtime: the first that is loaded. Asked for by name, it is the
    # interpreter's own, such as conda's, whose packages would refuse the system's older one.
    with contextlib.suppress(OSError):
        ctypes.CDLL("libstdc++.so.6")
    bundled = Path(__file__).with_name("libcapi-nntrainer.so")
    loaded = ctypes.CDLL(os.environ.get("NNTRAINER_LIBRARY") or str(bundled))
    for name, parameters in _PARAMETERS.items():
        function = getattr(loaded, name)
        function.argtypes = parameters
        function.errcheck = _check
    loaded.nntrainer_version.restype = c_char_p
    loaded.nntrainer_last_error.restype = c_char_p
    loaded.nntrainer_answers_destroy.restype = loaded.nntrainer_metrics_destroy.restype = None
    return loaded


def _log(level: int, message: bytes, _user_data: int | None) -> None:
    # Errors are left out, because each is raised as well.
    if level < 2:
        logging.getLogger("nntrainer").log(
            (logging.INFO, logging.WARNING)[level], message.decode(errors="replace")
        )


library = _load()
free = ctypes.CDLL(None).free
_log_callback = _LogCallback(_log)
library.nntrainer_set_log_callback(_log_callback, None)
atexit.register(library.nntrainer_set_log_callback, None, None)


def version() -> str:
    return str(library.nntrainer_version().decode())


def encode(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Error("text contains a NUL")
    return encoded


def encode_text(text: str) -> bytes:
    """As UTF-8, whatever the file system's encoding."""
    if "\0" in text:
        raise Error("text contains a NUL")
    return text.encode(errors="surrogatepass")
