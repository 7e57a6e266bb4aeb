"""A Flower client. It needs the `flower` extra: pip install 'nntrainer[flower]'."""

import contextlib
import logging
import math
import weakref
from collections.abc import Iterator

import flwr.client
import numpy as np
from flwr.client import NumPyClient
from flwr.common import NDArrays, Scalar

from nntrainer._native import CancelledError, Error
from nntrainer._samples import Arrays
from nntrainer.model import Model

Metrics = dict[str, Scalar]

# What may leave each model under clipping. Flower can make a new client for every message, so
# this goes with the model.
_released: weakref.WeakKeyDictionary[Model, NDArrays] = weakref.WeakKeyDictionary()


def get_parameters(model: Model) -> NDArrays:
    """Copy out what training changes, in the order of `Model.trained_tensors`."""
    names = model.trained_tensors
    if not names:
        raise Error("no tensor of the model trains, so there is nothing to exchange")
    return list(model.get_tensors(*names).values())


def set_parameters(model: Model, parameters: NDArrays) -> None:
    """The reverse of `get_parameters`."""
    names = model.trained_tensors
    if len(parameters) != len(names):
        raise Error(f"got {len(parameters)} tensors, but the model trains {len(names)}")
    model.set_tensors(dict(zip(names, parameters, strict=True)))


def clip_update(before: NDArrays, after: NDArrays, limit: float) -> NDArrays:
    """Shorten the step from `before` to `after` to an L2 norm of `limit` over all the tensors."""
    steps = [new.astype(np.float64) - old for old, new in zip(before, after, strict=True)]
    norm = math.sqrt(sum(np.vdot(step, step) for step in steps))
    if norm <= limit:
        return after
    clipped = []
    for old, step in zip(before, steps, strict=True):
        exact = old + step * (limit / norm)
        rounded = exact.astype(np.float32)
        # Rounding away from the old value would let the norm pass the limit.
        too_far = np.abs(rounded - old.astype(np.float64)) > np.abs(exact - old)
        clipped.append(np.where(too_far, np.nextafter(rounded, old.astype(np.float32)), rounded))
    return clipped


@contextlib.contextmanager
def _errors_kept_private() -> Iterator[None]:
    """Flower sends the server the text of an exception, and ours may quote samples."""
    try:
        yield
    except CancelledError:
        raise
    except Error as error:
        logging.getLogger("nntrainer").error("%s", error)
        raise Error("the round failed; the device's log has the cause", error.code) from None


class Client(NumPyClient):
    """Trains `model` on local samples, and exchanges only the tensors that training changes.

    A round is `epochs` passes, unless the server's configuration has a key of that name. The
    optimizer's state stays on the device and carries over from round to round. With `clip_norm`,
    the update that leaves the device has at most that L2 norm. Only `test` samples are scored.
    If `train` is None, the samples are the files that the model names, such as chats.
    """

    def __init__(
        self,
        model: Model,
        train: tuple[Arrays, Arrays] | None,
        test: tuple[Arrays, Arrays] | None = None,
        *,
        epochs: int = 1,
        clip_norm: float | None = None,
    ) -> None:
        if clip_norm is not None and not clip_norm > 0:
            raise Error(f"clip_norm is {clip_norm}; use a number above 0")
        self._model = model
        self._train = train or (None, None)
        self._test = test
        self._epochs = epochs
        self._clip_norm = clip_norm
        if clip_norm is not None and model not in _released and model.epoch == 0:
            _released[model] = get_parameters(model)

    def to_client(self) -> flwr.client.Client:
        client = super().to_client()
        if self._test is None:
            # Flower's way to say that there is no score, which its strategies then leave out.
            client.evaluate = flwr.client.Client().evaluate  # type: ignore[method-assign]
        return client

    def get_parameters(self, config: Metrics) -> NDArrays:
        if self._clip_norm is None:
            return get_parameters(self._model)
        if self._model not in _released:
            raise Error("the model has trained without clipping; give the server initial weights")
        return _released[self._model]

    def fit(self, parameters: NDArrays, config: Metrics) -> tuple[NDArrays, int, Metrics]:
        if config.get("proximal_mu"):
            raise Error("FedProx's proximal_mu is not supported; use FedAvg, or set it to 0")
        set_parameters(self._model, parameters)
        total = self._model.epoch + int(config.get("epochs", self._epochs))
        try:
            with _errors_kept_private():
                history = self._model.fit(*self._train, epochs=total, continue_train=True)
            if not history:
                raise CancelledError("the round ended before its first epoch did")
        except BaseException:
            set_parameters(self._model, parameters)
            raise
        trained = get_parameters(self._model)
        if self._clip_norm is not None:
            trained = _released[self._model] = clip_update(parameters, trained, self._clip_norm)
            set_parameters(self._model, trained)
        return trained, history[-1].epoch_samples, {"loss": history[-1].loss}

    def evaluate(self, parameters: NDArrays, config: Metrics) -> tuple[float, int, Metrics]:
        set_parameters(self._model, parameters)
        if self._test is None:
            return 0.0, 0, {}
        with _errors_kept_private():
            score = self._model.evaluate(*self._test)
        return score.loss, score.samples, {"accuracy": score.accuracy}
