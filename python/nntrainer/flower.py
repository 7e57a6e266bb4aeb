"""A Flower client. It needs the `flower` extra: pip install 'nntrainer[flower]'."""

import contextlib
import logging
import math
import tempfile
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

import flwr.app
import flwr.client
import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Context, Message, MetricRecord, RecordDict
from flwr.client import NumPyClient
from flwr.clientapp import ClientApp
from flwr.common import NDArrays, Scalar
from flwr.common.constant import ErrorCode

from nntrainer._native import CancelledError, Error
from nntrainer._samples import Arrays
from nntrainer.model import Model

Metrics = dict[str, Scalar]

_STATE = "nntrainer"  # the key in Context.state
_FAILED = "the round failed; the device's log has the cause"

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


def get_arrays(model: Model) -> ArrayRecord:
    """The same by name, as a strategy of a `ServerApp` takes them."""
    return _record(list(model.trained_tensors), get_parameters(model))


def set_arrays(model: Model, arrays: ArrayRecord) -> None:
    """The reverse of `get_arrays`."""
    set_parameters(model, [arrays[key].numpy() for key in _keys(model, arrays)])


def _record(keys: list[str], parameters: NDArrays) -> ArrayRecord:
    return ArrayRecord({key: Array(each) for key, each in zip(keys, parameters, strict=True)})


def _keys(model: Model, arrays: ArrayRecord) -> list[str]:
    """In the model's order. A record that was made from a list has positions for keys."""
    names = list(model.trained_tensors)
    for keys in (names, [str(position) for position in range(len(names))]):
        if set(keys) == set(arrays):
            return keys
    raise Error(f"the server's tensors and the model's differ in {min(set(names) ^ set(arrays))}")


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
        raise Error(_FAILED, error.code) from None


def _require_all_classes(model: Model) -> None:
    """Names are numbered among those that a device has, so another's would mean other outputs."""
    known = len(model.class_names)
    if known and known < max(next(iter(model.outputs.values()))[-1], 2):
        raise Error(f"the samples name only {known} classes; list all in [train_set] classes")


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
        train: tuple[Arrays, Arrays | None] | None,
        test: tuple[Arrays, Arrays | None] | None = None,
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
        for key in ("proximal_mu", "proximal-mu"):  # FedProx's, in Flower's old API and its new one
            if key in config:
                self._model.set("optimizer.proximal_mu", float(config[key]))
        set_parameters(self._model, parameters)
        total = self._model.epoch + int(config.get("epochs", self._epochs))
        try:
            with _errors_kept_private():
                history = self._model.fit(*self._train, epochs=total, continue_train=True)
                _require_all_classes(self._model)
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


def client_app(make_client: Callable[[Context], Client]) -> ClientApp:
    """A `ClientApp` for Flower's strategies, such as FedAvg and FedProx.

    A SuperNode starts a process for each message, so `make_client` is called for each. The
    optimizer's state waits in the node's `Context.state` in between.
    """
    app = ClientApp()

    def serving(
        answer: Callable[[Client, Context, NDArrays, list[str], Metrics], RecordDict | None],
    ) -> Callable[[Message, Context], Message]:
        def reply(message: Message, context: Context) -> Message:
            try:
                client = make_client(context)
                _restore_state(client._model, context)
                (arrays,) = message.content.array_records.values()
                keys = _keys(client._model, arrays)
                config = {
                    key: value
                    for record in message.content.config_records.values()
                    for key, value in record.items()
                    if not isinstance(value, list)
                }
                content = answer(client, context, [arrays[k].numpy() for k in keys], keys, config)
                if content is not None:
                    return Message(content, reply_to=message)
                reason = "the device has no test samples"
            except Exception:
                # Any text may quote a sample, also that of the application's own reader.
                logging.getLogger("nntrainer").exception("the round failed")
                reason = _FAILED
            failure = flwr.app.Error(ErrorCode.CLIENT_APP_RAISED_EXCEPTION, reason)
            return Message(failure, reply_to=message)

        return reply

    app.train()(serving(_train))
    app.evaluate()(serving(_evaluate))
    return app


def _train(
    client: Client, context: Context, parameters: NDArrays, keys: list[str], config: Metrics
) -> RecordDict:
    trained, count, metrics = client.fit(parameters, config)
    with tempfile.TemporaryDirectory() as folder:
        client._model.save_checkpoint(path := Path(folder, "state.safetensors"))
        context.state[_STATE] = ConfigRecord({"checkpoint": path.read_bytes()})
    return RecordDict({"arrays": _record(keys, trained), "metrics": _metrics(count, metrics)})


def _evaluate(
    client: Client, _context: Context, parameters: NDArrays, _keys: list[str], config: Metrics
) -> RecordDict | None:
    loss, count, metrics = client.evaluate(parameters, config)
    return RecordDict({"metrics": _metrics(count, metrics | {"loss": loss})}) if count else None


def _metrics(count: int, metrics: Metrics) -> MetricRecord:
    figures = {key: float(value) for key, value in metrics.items() if not math.isnan(float(value))}
    return MetricRecord({"num-examples": count, **figures})


def _restore_state(model: Model, context: Context) -> None:
    if _STATE in context.state:
        checkpoint = context.state.config_records[_STATE]["checkpoint"]
        assert isinstance(checkpoint, bytes)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "state.safetensors")).write_bytes(checkpoint)
            model.load(path)
