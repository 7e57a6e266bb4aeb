"""Flower's current API: a ClientApp in this process, and under a SuperLink and SuperNodes."""

import json
import time
from pathlib import Path

import numpy as np
from flwr.app import ArrayRecord, ConfigRecord, Context, Message, Metadata, RecordDict
from models import make_model, make_samples
from nntrainer.flower import Client, client_app, get_arrays, get_parameters, set_parameters

import nntrainer

ROOT = Path(__file__).resolve().parents[2]
ADAM = {"optimizer.type": "adam", "optimizer.learning_rate": 0.01}


def node():
    return Context(run_id=1, node_id=2, node_config={}, state=RecordDict(), run_config={})


def message(kind, arrays, config=None):
    metadata = Metadata(1, "id", 1, 2, "", "", time.time(), 100, kind)
    content = RecordDict({"arrays": arrays, "config": ConfigRecord(config or {})})
    return Message(content=content, metadata=metadata)


def test_a_new_model_for_each_message_trains_as_one_that_is_kept():
    train, test = make_samples(50), make_samples(20, seed=1)
    app = client_app(lambda _: Client(make_model(ADAM), train, test))
    kept = Client(make_model(ADAM), train, test)
    context, arrays = node(), get_arrays(make_model())
    for config in [{}, {"epochs": 2, "proximal-mu": 0.5}, {"proximal-mu": 0.0}]:
        expected, _, metrics = kept.fit(arrays.to_numpy_ndarrays(), config)
        reply = app(message("train", arrays, config), context).content
        assert set(reply) == {"arrays", "metrics"} and list(reply["arrays"]) == list(arrays)
        assert dict(reply["metrics"]) == {"num-examples": 50, **metrics}
        arrays = reply["arrays"]
        np.testing.assert_equal(arrays.to_numpy_ndarrays(), expected)
    loss, _, metrics = kept.evaluate(expected, {})
    # In another order, and from a list.
    for given in (ArrayRecord(dict(reversed(list(arrays.items())))), ArrayRecord(expected)):
        reply = app(message("evaluate", given), context).content
        assert dict(reply["metrics"]) == {"num-examples": 20, "loss": loss, **metrics}


def test_a_failure_tells_the_server_nothing(caplog):
    def unreadable(_context):
        raise ValueError("line 3: the secret")

    arrays = get_arrays(make_model())
    reply = client_app(unreadable)(message("train", arrays), node())
    assert "secret" not in reply.error.reason and "secret" in caplog.text
    app = client_app(lambda _: Client(make_model(), make_samples(50)))
    assert app(message("evaluate", arrays), node()).error.reason == "the device has no test samples"
    arrays["other"] = arrays.pop("head.bias")
    assert app(message("train", arrays), node()).has_error() and "head.bias" in caplog.text


def test_supernodes_federate_adapters_over_tls(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/federated")
    from federation import federate

    base, counts = ROOT / "test/data/language", [1, 3]
    files = [tmp_path / f"{count}.jsonl" for count in counts]
    for file, count in zip(files, counts, strict=True):
        rows = ({"prompt": f"{count} and {k}?", "completion": str(count + k)} for k in range(count))
        file.write_text("\n".join(map(json.dumps, rows)))
    run = {"model": base, "rounds": 2, "epochs": 3}
    nodes = [{"model": base, "chats": file, "threads": 1} for file in files]
    federate(ROOT / "examples/federated/lora", run, nodes, tmp_path / "shared.safetensors")

    shared, devices = nntrainer.Model(base), [nntrainer.Model(base) for _ in files]
    mean = get_parameters(shared)
    for epochs in (3, 6):
        for device, file in zip(devices, files, strict=True):
            set_parameters(device, mean)
            device.fit(file, epochs=epochs, continue_train=True)
        sent = zip(*map(get_parameters, devices), strict=True)
        mean = [a * np.float32(0.25) + b * np.float32(0.75) for a, b in sent]
    shared.load(tmp_path / "shared.safetensors")
    for got, expected in zip(get_parameters(shared), mean, strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-7)
