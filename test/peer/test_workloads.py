"""Whole models give PyTorch's outputs and take PyTorch's steps."""

import copy
import functools
import re

import numpy as np
import pytest
import ties
import torch
from onnx_parity import RATE
from safetensors.torch import load_file, save_file
from support import ROOT
from twins import Twins

WORKLOADS = ("lenet", "mlp", "lstm", "gru", "transformer")
MODELS = [ROOT / f"benchmarks/workloads/{name}.ini" for name in WORKLOADS]
MODELS.append(ROOT / "test/peer/odd_residual.ini")
LARGE = [ROOT / f"benchmarks/workloads/{name}.ini" for name in ("resnet18", "mobilenet_v2")]


@pytest.mark.parametrize("model", MODELS + LARGE, ids=lambda path: path.stem)
def test_outputs(tool, tmp_path, model):
    twins = Twins(model, tmp_path)
    tool.run(
        "predict", model, "--weights", twins.weights, "--data", twins.batch, "--output", "y.f32"
    )
    with torch.no_grad():
        expected = twins.network.eval()(twins.inputs).softmax(-1).numpy()
    assert np.abs(np.fromfile("y.f32", np.float32) - expected.ravel()).max() <= 1e-4


@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_three_sgd_steps(tool, tmp_path, model):
    twins = Twins(model, tmp_path)
    epochs = tool.json("train", model, *twins.sgd_options(0.01, 3), "--save", "after.safetensors")
    optimizer = torch.optim.SGD(twins.trainable().values(), 0.01)
    for epoch in epochs:
        assert epoch["loss"] == pytest.approx(twins.backward(), abs=1e-4)
        optimizer.step()
    assert len(epochs) == 3

    after = load_file("after.safetensors")
    for name, expected in twins.trainable().items():
        change = (expected - twins.initial[name]).abs().max()
        assert (after[name] - expected).abs().max() <= 1e-6 + 0.01 * change, name
    twins.network.load_state_dict(after)


def statistics_after_step(twins, dtype):
    """As in NNTrainer, the running variance follows the biased one, where PyTorch's is unbiased."""
    network, statistics = copy.deepcopy(twins.network).to(dtype), {}

    def record(name, layer, inputs):
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3), correction=0)
        statistics[f"{name}.running_mean"] = layer.running_mean.lerp(mean, layer.momentum)
        statistics[f"{name}.running_var"] = layer.running_var.lerp(variance, layer.momentum)

    for name, layer in network.named_children():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.register_forward_pre_hook(functools.partial(record, name))
    with torch.no_grad():
        twins.loss_of(network, dtype)
    return statistics


@pytest.mark.parametrize(
    ("model", "side"), [(LARGE[0], 16), (LARGE[1], 64)], ids=["resnet", "mobilenet"]
)
def test_three_sgd_steps_of_a_deep_network(tool, tmp_path, model, side):
    """One tie in a deep network changes all later steps, so PyTorch starts each from our weights."""
    text = re.sub(r"batch_size = \d+", "batch_size = 4", model.read_text())
    text = re.sub(r"input_shape = \S+", f"input_shape = 3:{side}:{side}", text)
    model = tmp_path / "model.ini"
    model.write_text(text)
    twins = Twins(model, tmp_path)

    def train(rate, steps, start):
        twins.weights = tmp_path / "start.safetensors"
        save_file(start, twins.weights)
        # The order of the samples decides the rounding, and so the sides of ties.
        options = [*twins.sgd_options(rate, steps), "--set", "train_set.shuffle=false"]
        epochs = tool.json("train", model, *options, "--save", "after.safetensors")
        return epochs[-1]["loss"], {k: v.clone() for k, v in load_file("after.safetensors").items()}

    before = twins.initial
    for step in (1, 2, 3):
        _, probed = train(RATE, 1, before)
        gradient = {k: (before[k].double() - probed[k]) / RATE for k in twins.trainable()}
        twins.network.load_state_dict(before)
        ours, theirs = ties.compare(twins.network, twins.loss_of, gradient)
        assert ours.error() <= ties.allowed(theirs.error())
        for name in gradient:
            # A bias that the next normalisation cancels has an exact gradient of zero. Where PyTorch
            # so has no digit right, the error is taken relative to the whole layer's gradient.
            names = {name, name.replace(".bias", ".weight")} if theirs.error(name) > 1 else {name}
            assert ours.error(*names) <= ties.allowed(theirs.error(*names)), name

        loss, after = train(0.01, step, twins.initial)
        assert loss == pytest.approx(ours.loss, abs=1e-4)
        for name, g in gradient.items():
            # Five roundings of half an epsilon: the rate, product and sum here, and two in the probe.
            limit = 2.5 * torch.finfo().eps * (before[name].abs() + 0.01 * g.abs())
            assert ((after[name] - (before[name] - 0.01 * g)).abs() <= limit).all(), name

        single, double = (statistics_after_step(twins, t) for t in (torch.float32, torch.float64))
        for name, exact in double.items():
            errors = [(x[name] - exact).norm() / exact.norm() for x in (after, single)]
            assert errors[0] <= ties.allowed(errors[1]), name
        before = after
