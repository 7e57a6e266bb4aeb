"""Small models from PyTorch's exporters, and our exports in ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx_parity import (
    EXPORTERS,
    Peer,
    calibrate,
    export,
    gradient_errors,
    output_error,
    predict,
    run_onnx,
)
from support import ROOT, read_safetensors
from torch import nn
from torchvision.models import VisionTransformer
from torchvision.ops import SqueezeExcitation


class Convolutional(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 3, 2, 1, bias=False),
            nn.BatchNorm2d(8),
            nn.ReLU6(),
            nn.MaxPool2d(3, 2, 1),
        )
        self.block = nn.Sequential(
            nn.Conv2d(8, 8, 3, padding=1, groups=8),
            nn.BatchNorm2d(8),
            nn.Hardswish(),
            SqueezeExcitation(8, 4, nn.SiLU, nn.Hardsigmoid),
            nn.Conv2d(8, 8, 1),
        )
        self.pool, self.fc = nn.AdaptiveAvgPool2d(1), nn.Linear(8, 5)

    def forward(self, image):
        x = self.stem(image)
        return self.fc(self.pool(x + self.block(x)).flatten(1))


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(70, 32), nn.Embedding(16, 32)
        self.query, self.key, self.value = (nn.Linear(32, 32) for _ in range(3))
        self.norm, self.wide, self.narrow = nn.LayerNorm(32), nn.Linear(32, 48), nn.Linear(48, 32)

    def forward(self, tokens, mask):
        batch, length = tokens.shape
        x = self.words(tokens) + self.places(torch.arange(length))
        q, k, v = (
            f(x).view(batch, length, 4, 8).transpose(1, 2)
            for f in (self.query, self.key, self.value)
        )
        visible = mask.bool()[:, None, None, :].expand(-1, -1, length, -1)
        y = nn.functional.scaled_dot_product_attention(q, k, v, visible)
        x = self.norm(x + y.transpose(1, 2).reshape(batch, length, 32))
        return x + self.narrow(nn.functional.gelu(self.wide(x)))


def make_peer(name):
    torch.manual_seed(0)
    if name == "encoder":
        mask = (torch.arange(9) < torch.tensor([[9], [4], [7]])).long()
        module, inputs = Encoder(), {"tokens": torch.randint(70, (3, 9)), "mask": mask}
    else:
        module = (
            Convolutional()
            if name == "cnn"
            else VisionTransformer(16, 8, 1, 2, 12, 20, num_classes=5)
        )
        inputs = {"image": torch.randn(3, 3, 16, 16)}
    return Peer(calibrate(module, inputs.values), inputs)


@pytest.mark.parametrize(
    ("name", "exporter", "opset"),
    [
        *((name, exporter, None) for name in ("cnn", "vit", "encoder") for exporter in EXPORTERS),
        ("cnn", "torchscript", 13),
        ("encoder", "torchscript", 14),  # with GELU and layer norm in pieces
        ("encoder", "dynamo", 23),  # with an Attention operator
    ],
)
def test_outputs_gradients_and_export_match(tool, tmp_path, name, exporter, opset):
    peer = make_peer(name)
    model = export(peer, tmp_path / "model.onnx", exporter, opset)
    (expected,) = run_onnx(model, peer.arrays())
    assert output_error(predict(model, peer.arrays(), tmp_path), expected) < 1e-5
    ours, theirs = gradient_errors(model, peer, tmp_path)
    assert ours < max(1e-5, 3 * theirs)

    tool.run("export", model, "--output", "ours.onnx")
    assert output_error(run_onnx("ours.onnx", peer.arrays())[0], expected) < 1e-5
    assert output_error(predict("ours.onnx", peer.arrays(), tmp_path), expected) < 1e-5
    for path in (model, "ours.onnx") if name != "cnn" else ():
        kernels = set(
            tool.run(
                "bench", path, "--predict", "--steps", 1, "--profile", "--length", 9
            ).stdout.split()
        )
        assert {"attention", "layer_norm", "gelu"} <= kernels and "softmax" not in kernels


@pytest.mark.parametrize(
    ("name", "exporter", "size"),
    [
        ("cnn", "dynamo", 2),
        ("vit", "dynamo", 1),
        ("vit", "torchscript", 1),
        ("vit", "torchscript", 2),
        ("encoder", "torchscript", 1),
    ],
)
def test_a_model_exported_for_one_batch_size_takes_any(tmp_path, name, exporter, size):
    peer = make_peer(name)
    model = export(peer, tmp_path / "model.onnx", exporter, fixed_batch=size)
    expected = peer.module(*peer.inputs.values()).detach().numpy()
    assert output_error(predict(model, peer.arrays(), tmp_path), expected) < 1e-5


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_weights_that_the_exporter_merged_train_apart(tool, tmp_path, exporter):
    module = nn.Sequential(nn.LayerNorm(4), nn.Linear(4, 4), nn.LayerNorm(4)).eval()
    model = export(Peer(module, {"x": torch.randn(2, 4)}), tmp_path / "model.onnx", exporter)
    (summary,) = tool.json("check", model, "--set", "backbone.trainable=true")
    assert summary["trainable_parameters"] == sum(p.numel() for p in module.parameters())


QUANTIZED = {"int8": (127, 128), "int4": (7, 32)}  # the largest code, and the length of a block


def round_as_documented(source, target, largest, block):
    """Copies the encoder with each large matrix rounded to codes and back, without the tool."""
    model = onnx.load(source)
    tables = {node.input[0] for node in model.graph.node if node.op_type == "Gather"}
    for tensor in model.graph.initializer:
        weight = onnx.numpy_helper.to_array(tensor).copy()
        if weight.ndim == 2 and weight.size >= 1024:
            rows = weight if tensor.name in tables else weight.T
            for first in range(0, rows.shape[1], block):
                part = rows[:, first : first + block]
                scale = np.abs(part).max(1, keepdims=True) / np.float32(largest)
                part[:] = np.rint(part / scale) * scale
            tensor.CopyFrom(onnx.numpy_helper.from_array(weight, tensor.name))
    onnx.save(model, target)


@pytest.mark.parametrize(("precision", "step"), [("", 0), ("int8", 1 / 127), ("int4", 1 / 7)])
def test_adapters_train_on_any_base_and_are_merged(tool, tmp_path, precision, step):
    peer = make_peer("encoder")
    inputs = peer.arrays()
    export(peer, tmp_path / "float.onnx", "torchscript")
    tool.run(
        "export",
        "float.onnx",
        "--output",
        "base.onnx",
        *(["--quantize", precision] if step else []),
    )
    (base,) = run_onnx("base.onnx", inputs)
    exact = ["--precision", "float32"]
    assert output_error(predict("base.onnx", inputs, tmp_path, *exact), base) < 1e-5
    # Only what is stored in 8 bits is also multiplied in them, which rounds both operands.
    by_default = output_error(predict("base.onnx", inputs, tmp_path), base)
    assert 1e-5 < by_default < 4 * step if precision == "int8" else by_default < 1e-5
    # Each weight is off by at most half a step of its block's largest.
    assert output_error(base, run_onnx("float.onnx", inputs)[0]) < 1e-5 + 2 * step
    if step:
        round_as_documented("float.onnx", "rounded.onnx", *QUANTIZED[precision])
        (rounded,) = run_onnx("rounded.onnx", inputs)
        assert output_error(base, rounded) < 1e-5
        assert output_error(predict("base.onnx", inputs, tmp_path, *exact), rounded) < 1e-5

    Path("model.ini").write_text(
        "[model]\nloss = cross\nbatch_size = 3\nepochs = 20\n[optimizer]\ntype = adam\nlearning_rate = 0.01\n"
        "[text]\nbackbone = base.onnx\nlora = query, value\nlora_rank = 2\nlora_alpha = 4\npool = mean\n"
        "[head]\ntype = fully_connected\nunit = 3\nactivation = softmax\n"
    )
    np.save("labels.npy", np.arange(3))
    samples = ["--data", "tokens.npy", "--data", "mask.npy", "--labels", "labels.npy"]
    epochs = tool.json("train", "model.ini", *samples, "--save-delta", "delta.safetensors")
    assert epochs[-1]["loss"] < epochs[0]["loss"] / 4
    delta, _ = read_safetensors("delta.safetensors")
    assert len(delta) == 6 and all(tensor.any() for tensor in delta.values())

    trained = ["--delta", "delta.safetensors"]
    tool.run("export", "model.ini", *trained, "--output", "merged.onnx")
    assert not any("lora" in tensor.name for tensor in onnx.load("merged.onnx").graph.initializer)
    shorter = {name: x[:2, :5] for name, x in inputs.items()}
    expected = predict("model.ini", shorter, tmp_path, *trained, *exact)
    assert output_error(run_onnx("merged.onnx", shorter)[0], expected) < 1e-5


NATIVE = sorted(
    path.parent.name for path in (ROOT / "test/data/nntrainer-cases").glob("*/model.ini")
)


@pytest.mark.parametrize("name", NATIVE)
def test_native_models_match_in_onnx_runtime(tool, tmp_path, name):
    folder = ROOT / "test/data/nntrainer-cases" / name
    weights = ["--weights", folder / "weights.bin"]
    tool.run("export", folder / "model.ini", *weights, "--output", "model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    random = np.random.default_rng(0)
    inputs = {
        port.name: random.random(
            [2] + [d.dim_value for d in port.type.tensor_type.shape.dim[1:]], "f4"
        )
        * 3
        for port in onnx.load("model.onnx").graph.input
    }
    outputs = np.concatenate([y.ravel() for y in run_onnx("model.onnx", inputs)])
    assert (
        output_error(
            predict(
                folder / "model.ini", inputs, tmp_path, *weights, "--set", "model.batch_size=2"
            ),
            outputs,
        )
        < 1e-4
    )


def test_the_export_normalises_its_input_and_names_its_classes(tool, tmp_path):
    Path("model.ini").write_text(
        "[model]\nloss = cross\n[optimizer]\ntype = sgd\n"
        "[train_set]\nmean = 1, 2, 3\nstd = 4, 5, 6\nclasses = cat, dog\n"
        "[image]\ntype = conv2d\ninput_shape = 3:4:4\nfilters = 2\nkernel_size = 3\nflatten = true\n"
        "[head]\ntype = fully_connected\nunit = 2\nactivation = softmax\n"
    )
    tool.run("export", "model.ini", "--initial", "--output", "weights.safetensors")
    tool.run("export", "model.ini", "--weights", "weights.safetensors", "--output", "model.onnx")
    inputs = {"image": np.random.default_rng(0).random((5, 3, 4, 4), "f4")}
    expected = predict("model.ini", inputs, tmp_path, "--weights", "weights.safetensors")
    (actual,) = run_onnx("model.onnx", inputs)
    assert actual.shape == (5, 2) and output_error(actual, expected) < 1e-5
    preprocessing = (
        '{"classes":["cat","dog"],"input_columns":[],"label_columns":[],"scalings":[],'
        '"resize":0,"window":0,"window_stride":1}'
    )
    assert [(e.key, e.value) for e in onnx.load("model.onnx").metadata_props] == [
        ("classes", '["cat","dog"]'),
        ("nntrainer.preprocessing", preprocessing),
    ]
    # The graph scales its input, so the tool must not do so again.
    assert output_error(predict("model.onnx", inputs, tmp_path), expected) < 1e-5
