import contextlib
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from flwr.common import Code, EvaluateIns, ndarrays_to_parameters
from models import make_model, make_samples
from nntrainer.flower import Client, clip_update, get_parameters, set_parameters

import nntrainer


def distance(a, b):
    return np.sqrt(sum(((x.astype(np.float64) - y) ** 2).sum() for x, y in zip(a, b, strict=True)))


def test_only_what_training_changes_is_exchanged():
    adapters = {"conv.trainable": False, "norm.trainable": False, "head.lora_rank": 2}
    for settings, count in [({}, 8), ({"conv.trainable": False}, 6), (adapters, 2)]:
        model = make_model(settings)
        before = model.get_tensors()
        sent, samples, _ = Client(model, make_samples(50)).fit(get_parameters(model), {})
        after = model.get_tensors()
        changed = [name for name in before if not np.array_equal(before[name], after[name])]
        assert (len(sent), samples) == (count, 50)
        # A bias before batch norm has no gradient but for rounding.
        assert set(changed) | {"conv.bias"} == set(model.trained_tensors) | {"conv.bias"}
        np.testing.assert_equal(sent, [after[name] for name in model.trained_tensors])


@pytest.mark.parametrize("limit", [1e-7, 1e-3, 0.1])
def test_a_clipped_update_keeps_its_direction_and_never_passes_the_limit(limit):
    start = get_parameters(make_model())
    free, _, _ = Client(make_model(), make_samples(50)).fit(start, {})
    client = Client(make_model(), make_samples(50), clip_norm=limit)
    clipped, _, _ = client.fit(start, {})
    assert distance(clipped, start) <= limit
    share = limit / distance(free, start)
    for old, new, got in zip(start, free, clipped, strict=True):
        np.testing.assert_allclose(got, old + share * (new - old), atol=2.4e-7)
    np.testing.assert_equal(client.get_parameters({}), clipped)
    np.testing.assert_equal(clip_update(start, free, 1e9), free)


def test_evaluates_and_refuses_another_models_tensors():
    model, test = make_model(), make_samples(30, seed=1)
    client = Client(make_model({"seed": 5}), make_samples(50), test)
    score = model.evaluate(*test)
    expected = (score.loss, 30, {"accuracy": score.accuracy})
    assert client.evaluate(get_parameters(model), {}) == expected
    with pytest.raises(nntrainer.Error, match="trains 8"):
        set_parameters(model, get_parameters(model)[1:])


def test_without_test_samples_no_score_leaves():
    model = make_model()
    client, start = Client(model, make_samples(50)), get_parameters(model)
    assert client.evaluate(start, {}) == (0.0, 0, {})
    reply = client.to_client().evaluate(EvaluateIns(ndarrays_to_parameters(start), {}))
    assert reply.status.code == Code.EVALUATE_NOT_IMPLEMENTED


def test_no_later_client_sends_unclipped_weights():
    model, samples = make_model(), make_samples(50)
    start = get_parameters(model)
    Client(model, samples, clip_norm=0.01).fit(start, {})
    assert distance(Client(model, samples).get_parameters({}), start) <= 0.01
    model.fit(*samples)
    assert distance(Client(model, samples, clip_norm=0.01).get_parameters({}), start) <= 0.01

    personalised = make_model()
    personalised.fit(*samples)
    with pytest.raises(nntrainer.Error, match="without clipping"):
        Client(personalised, samples, clip_norm=0.01).get_parameters({})


def test_a_failed_round_quotes_no_sample_and_leaves_no_update(caplog):
    model, (x, y) = make_model(), make_samples(50)
    y[-1] = 4711
    start = get_parameters(model)
    with pytest.raises(nntrainer.Error) as raised:
        Client(model, (x, y)).fit(start, {})
    assert "4711" not in str(raised.value) and "4711" in caplog.text
    np.testing.assert_equal(get_parameters(model), start)


@pytest.mark.parametrize("key", ["proximal_mu", "proximal-mu"])
def test_fedprox_pulls_towards_the_weights_of_the_round(key):
    ini = "[model]\nloss=mse\nbatch_size=8\n[optimizer]\ntype=sgd\nlearning_rate=0.1\n"
    ini += "[fc]\ntype=fully_connected\ninput_shape=3\nunit=1\ndisable_bias=true\n"
    random = np.random.default_rng(0)
    x, y = random.normal(size=(8, 3)), random.normal(size=(8, 1))
    client = Client(nntrainer.Model.from_string(ini), (x, y), epochs=5)
    for _ in range(2):
        expected = start = random.normal(size=(1, 3)).astype(np.float32)
        for _ in range(5):
            expected = expected - 0.1 * ((x @ expected.T - y).T @ x / 4 + 3 * (expected - start))
        np.testing.assert_allclose(client.fit([start], {key: 3.0})[0][0], expected, atol=1e-6)


def test_names_that_a_device_lacks_cannot_shift_its_classes():
    x, y = make_samples(50)
    names = np.array(["ant", "bee", "cat"])[y]
    some = (x[y > 0], names[y > 0])
    start = get_parameters(make_model())
    with pytest.raises(nntrainer.Error, match="round failed"):
        Client(make_model(), some).fit(start, {})
    listed = Client(make_model({"train_set.classes": "ant, bee, cat"}), some).fit(start, {})
    np.testing.assert_equal(listed, Client(make_model(), (x[y > 0], y[y > 0])).fit(start, {}))


def test_rounds_give_the_weighted_mean_and_survive_a_killed_client(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with contextlib.ExitStack() as stack:

        def start(role, *arguments):
            process = subprocess.Popen(
                [sys.executable, Path(__file__).with_name("peer.py"), role, address, *arguments],
                stdout=subprocess.PIPE,
                env=os.environ | {"FLWR_HOME": str(tmp_path)},
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        server = start("server", tmp_path)
        assert server.stdout.readline() == b"listening\n"
        clients = [start("client", "20"), start("client", "70"), start("client", "150", "dies")]
        assert server.wait(timeout=200) == 0
        assert [client.wait(timeout=60) for client in clients] == [0, 0, -signal.SIGKILL]

    shared = [list(np.load(tmp_path / f"{number}.npz").values()) for number in range(4)]
    models = {count: make_model() for count in (20, 70, 150)}
    for number, counts in enumerate([(20, 70, 150), (20, 70), (20, 70)], start=1):
        results = []
        for count in counts:
            set_parameters(models[count], shared[number - 1])
            models[count].fit(*make_samples(count), epochs=number, continue_train=True)
            results.append(get_parameters(models[count]))
        for got, *each in zip(shared[number], *results, strict=True):
            mean = np.average(np.array(each, np.float64), axis=0, weights=counts)
            np.testing.assert_allclose(got, mean, rtol=1e-6, atol=1e-6)
