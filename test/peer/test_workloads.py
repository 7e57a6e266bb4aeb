"""Whole models give PyTorch's outputs and take PyTorch's steps."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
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
