"""What a model's calls give back."""

import ctypes
import math
import os
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from nntrainer import _native

Floats: TypeAlias = NDArray[np.float32]


@dataclass(frozen=True)
class Score:
    """How a model did on some samples, with the figures of the tool's `eval`.

    The accuracy is from 0 to 1, or NaN for a regression. Other figures that do not apply are None.
    `confusion` counts each pair of a label and a predicted class that occurs.
    """

    samples: int
    loss: float
    accuracy: float
    tokens: int = 0
    mae: float | None = None
    rmse: float | None = None
    r2: float | None = None
    f1: float | None = None
    macro_f1: float | None = None
    rejected: float | None = None
    confusion: dict[tuple[str, str], int] = field(default_factory=dict, hash=False)

    @property
    def perplexity(self) -> float:
        """Of a language model, whose loss is the mean over the scored tokens."""
        return float(np.exp(self.loss))


@dataclass(frozen=True)
class Progress:
    """Where training stands. The validation figures are NaN where there are none."""

    epoch: int
    epochs: int
    step: int
    samples: int
    epoch_samples: int
    loss: float
    valid_loss: float
    valid_accuracy: float
    epoch_done: bool
    tokens: int = 0


@dataclass(frozen=True)
class Answers:
    """What a model makes of some samples. With the key `window` there is one for each window.

    `classes` has each answer's name or number, or None where the key `reject` knows none. It is
    empty unless the model picks one class for each sample. `sources` has the file that each answer
    is for, or the index of its sequence, and is empty for other samples.
    """

    outputs: list[Floats]
    classes: list[str | None]
    sources: list[str]


@dataclass(frozen=True)
class Plan:
    """What it takes to train a model at its batch size or, if it cannot train, to run it."""

    parameters: int
    trainable_parameters: int
    planned_bytes: int
    smallest_budget_bytes: int


def score_of(metrics: _native.Metrics) -> Score:
    figures = (getattr(metrics, key) for key in ("mae", "rmse", "r2", "f1", "macro_f1", "rejected"))
    mae, rmse, r2, f1, macro_f1, rejected = (None if math.isnan(x) else x for x in figures)
    pairs = metrics.confusion[: metrics.confusion_count]
    confusion = {(_name(pair.label), _name(pair.predicted)): pair.count for pair in pairs}
    always = (metrics.samples, metrics.loss, metrics.accuracy, metrics.tokens)
    return Score(*always, mae, rmse, r2, f1, macro_f1, rejected, confusion)


def output_shape(whole: list[int], declared: tuple[int, ...]) -> tuple[int, ...]:
    """Without the leading axes that have an extent of 1 in every sample."""
    ones = next((k for k, extent in enumerate(declared) if extent != 1), len(declared) - 1)
    return (whole[0], *whole[1 + max(ones, 0) :])


def answers_of(answers: _native.Answers, declared: list[tuple[int, ...]]) -> Answers:
    outputs = []
    for given, sample in zip(answers.outputs[: answers.output_count], declared, strict=True):
        outputs.append(y := np.empty(output_shape(given.shape[: given.rank], sample), np.float32))
        ctypes.memmove(y.ctypes.data, given.data, y.nbytes)
    classes = answers.classes[: answers.count] if answers.classes else []
    sources = answers.sources[: answers.count] if answers.sources else []
    return Answers(
        outputs,
        [None if name is None else _name(name) for name in classes],
        [os.fsdecode(source or b"") for source in sources],
    )


def _name(text: bytes) -> str:
    return text.decode(errors="surrogateescape")
