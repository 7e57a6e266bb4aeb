"""Files as PyTorch, ONNX Runtime's optimiser and quantisers, and skl2onnx write them."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx_parity import Peer, export, gradient_errors, output_error, predict, run_onnx
from onnxruntime import quantization
from support import read_safetensors, write_ini
from torch import nn

RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def quiet():
    torch.manual_seed(0)
    logging.disable(logging.WARNING)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
    logging.disable(logging.NOTSET)


def types_in(path):
    return {node.op_type for node in onnx.load(path).graph.node}


def flat(outputs):
    return np.concatenate([y.ravel() for y in outputs])


def agree_in_and_out(tool, path, inputs, limit=1e-5, *options):
    expected = flat(run_onnx(path, inputs))
    assert output_error(predict(path, inputs, Path(), *options), expected) < limit
    tool.run("export", path, "--output", "ours.onnx")
    assert output_error(flat(run_onnx("ours.onnx", inputs)), expected) < limit


def export_any_length(module, inputs, path="model.onnx"):
    axes = {name: dict(enumerate(["batch", "steps"][: x.ndim])) for name, x in inputs.items()}
    arguments = tuple(torch.tensor(x) for x in inputs.values())
    torch.onnx.export(
        module, arguments, path, input_names=list(inputs), dynamic_axes=axes, dynamo=False
    )
    return path


class Recurrent(nn.Module):
    def __init__(self, kind, **keys):
        super().__init__()
        self.cells = kind(3, 16, batch_first=True, **keys)

    def forward(self, x, lengths=None):
        if lengths is None:
            return self.cells(x)[0]
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True)
        states, last = self.cells(packed)
        last = last[0] if isinstance(last, tuple) else last
        return nn.utils.rnn.pad_packed_sequence(states, batch_first=True)[0], last.transpose(0, 1)


class FromItsOwnState(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.LSTM(3, 4), nn.LSTM(3, 4)

    def forward(self, x):
        steps = x.transpose(0, 1)
        return self.second(steps, self.first(steps)[1])[1][1][0]


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_recurrent_layers_take_any_length_and_train_as_in_pytorch(tool, tmp_path, kind):
    module = Recurrent(kind, num_layers=2, bidirectional=True).eval()
    x = RANDOM.normal(size=(3, 7, 3)).astype("f4")
    path = export_any_length(module, {"x": x[:1, :4]})
    agree_in_and_out(tool, path, {"x": x})

    # One step at a rate of 1 takes the gradient from each weight.
    target = RANDOM.normal(size=(3, 7, 32)).astype("f4")
    np.save("y.npy", target)
    write_ini(
        model="loss=mse batch_size=3",
        optimizer="type=sgd learning_rate=1",
        net=f"backbone={path} trainable=true",
    )
    tool.run(
        "train", "model.ini", "--data", "x.npy", "--labels", "y.npy", "--save", "w.safetensors"
    )
    nn.functional.mse_loss(module(torch.tensor(x)), torch.tensor(target)).backward()
    torch.optim.SGD(module.parameters(), 1).step()
    trained = tool.outputs("model.ini", "--weights", "w.safetensors", "--data", "x.npy")
    assert output_error(trained, module(torch.tensor(x)).detach().numpy()) < 1e-5


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_lengths_end_each_sample(tool, kind):
    inputs = {"x": RANDOM.normal(size=(3, 6, 3)).astype("f4"), "lengths": np.array([6, 4, 1])}
    path = export_any_length(Recurrent(kind, bidirectional=True).eval(), inputs)
    agree_in_and_out(tool, path, inputs)
    assert "may mark padding" in tool.error("check", path, "--set", "backbone.pool=mean")
    np.save("lengths.npy", [7, 4, 1])
    assert "past the steps" in tool.error(
        "predict", path, "--data", "x.npy", "--data", "lengths.npy"
    )


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo"])
def test_a_state_passes_between_layers(tool, tmp_path, exporter):
    peer = Peer(FromItsOwnState().eval(), {"x": torch.randn(3, 5, 3)})
    path = export(peer, tmp_path / "model.onnx", exporter, fixed_batch=1)
    expected = peer.module(peer.inputs["x"]).detach().numpy()
    assert output_error(predict(path, peer.arrays(), tmp_path), expected) < 1e-5


def test_gradients_pass_a_cubic_resize(tmp_path):
    module = nn.Sequential(nn.Conv2d(2, 3, 1), nn.Upsample((7, 3), mode="bicubic")).eval()
    peer = Peer(module, {"x": torch.randn(2, 2, 4, 5)})
    assert (
        gradient_errors(export(peer, tmp_path / "model.onnx", "torchscript"), peer, tmp_path)[0]
        < 1e-5
    )


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[:, :5],
        lambda x: x[:, -5:],
        lambda x: x[:, 1:5] * x[:, 1:5].sum(1, True),
        lambda x: x[:, :6:2],
    ],
)
def test_a_slice_stops_at_the_end_of_a_symbolic_axis(tool, function):
    x = RANDOM.normal(size=(2, 9, 3)).astype("f4")
    path = export_any_length(Function(function), {"x": x})
    for length in (2, 5, 9):
        agree_in_and_out(tool, path, {"x": x[:, :length]})


def test_a_slice_is_fixed_where_its_width_must_be_known(tool):
    x, dense = RANDOM.normal(size=(2, 9, 3)).astype("f4"), nn.Linear(12, 2).requires_grad_(False)
    agree_in_and_out(
        tool, export_any_length(Function(lambda x: dense(x[:, :4].flatten(1))), {"x": x}), {"x": x}
    )
    tool.run("check", "model.onnx", "--set", "backbone.lora=Gemm")
    export_any_length(Function(lambda x: x[:, :4].flatten(1)), {"x": x})
    write_ini(net="backbone=model.onnx", head="type=fully_connected unit=2")
    assert tool.json("check", "model.ini")[0]["parameters"] == 26


# Quantised files


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = (
            nn.Conv2d(3, 8, 3, padding=1),
            nn.Conv2d(8, 8, 3, padding=1, groups=2),
        )
        self.dense = nn.Linear(16, 20)

    def forward(self, x):
        x = nn.functional.max_pool2d(self.first(x).relu(), 2)
        y = nn.functional.leaky_relu(self.second(x)) + x
        y = torch.cat([y * y.sigmoid(), nn.functional.avg_pool2d(x, 3, 1, 1)], 1)
        return self.dense(nn.functional.adaptive_avg_pool2d(y, 1).flatten(1))


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.batches = iter([inputs])

    def get_next(self):
        return next(self.batches, None)


def within_noise(tool, plain, path, inputs):
    """Twice what quantising costs in ONNX Runtime itself."""
    limit = 2 * output_error(flat(run_onnx(plain, inputs)), flat(run_onnx(path, inputs)))
    assert 0 < limit < 0.5
    agree_in_and_out(tool, path, inputs, limit)


def adapters_learn(tool, path, inputs, pattern):
    np.save("y.npy", -run_onnx(path, inputs)[0])
    write_ini(
        model="loss=mse epochs=20 batch_size=16",
        optimizer="type=adam learning_rate=0.02",
        net=f"backbone={path} lora={pattern}",
    )
    data = [word for name in inputs for word in ("--data", f"{name}.npy")]
    lines = tool.json(
        "train", "model.ini", *data, "--labels", "y.npy", "--save-delta", "d.safetensors"
    )
    first, *_, last = (line["loss"] for line in lines if "epoch" in line)
    assert last < 0.9 * first
    assert all("lora" in name for name in read_safetensors("d.safetensors")[0])


def optimised(path, level=onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.optimized_model_filepath = level, f"fused_{path}"
    onnxruntime.InferenceSession(path, options)
    return f"fused_{path}"


@pytest.fixture
def residual(tool):
    peer = Peer(Residual().eval(), {"x": torch.randn(16, 3, 8, 6)})
    export(peer, Path("plain.onnx"), "torchscript", 20)
    return peer.arrays()


@pytest.mark.parametrize(
    ("form", "activations", "weights", "per_channel"),
    [
        ("QDQ", "QInt8", "QInt8", True),
        ("QDQ", "QUInt8", "QUInt8", False),
        ("QDQ", "QUInt16", "QInt4", True),
        ("QOperator", "QUInt8", "QInt8", True),
        ("QOperator", "QUInt8", "QUInt8", False),
    ],
)
def test_statically_quantised_files(tool, residual, form, activations, weights, per_channel):
    quantization.quantize_static(
        "plain.onnx",
        "model.onnx",
        Calibration(residual),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        activation_type=quantization.QuantType[activations],
        weight_type=quantization.QuantType[weights],
    )
    within_noise(tool, "plain.onnx", "model.onnx", residual)
    within_noise(tool, "plain.onnx", optimised("model.onnx"), residual)
    adapters_learn(tool, "model.onnx", residual, "dense")


def test_fused_and_dynamically_quantised_convolutions(tool, residual):
    assert "FusedConv" in types_in(optimised("plain.onnx"))
    agree_in_and_out(tool, "fused_plain.onnx", residual)
    quantization.quantize_dynamic(
        "plain.onnx", "model.onnx", weight_type=quantization.QuantType.QUInt8
    )
    assert "ConvInteger" in types_in("model.onnx")
    within_noise(tool, "plain.onnx", "model.onnx", residual)
    # A sample's result does not depend on the others in its batch.
    together = tool.outputs("model.onnx", "--data", "x.npy")
    np.testing.assert_allclose(
        tool.outputs("model.onnx", "--data", "x.npy", "--batch-size", 1), together, atol=1e-6
    )


def test_a_dynamically_quantised_lstm(tool):
    inputs = {"x": RANDOM.normal(size=(4, 7, 3)).astype("f4")}
    export_any_length(Recurrent(nn.LSTM, bidirectional=True).eval(), inputs, "plain.onnx")
    quantization.quantize_dynamic("plain.onnx", "model.onnx", per_channel=True)
    assert "DynamicQuantizeLSTM" in types_in("model.onnx")
    within_noise(tool, "plain.onnx", "model.onnx", inputs)


class Encoder(nn.Module):
    """BERT's layer, spelt as ONNX Runtime's optimiser looks for it."""

    def __init__(self):
        super().__init__()
        self.words, self.positions, self.types = (nn.Embedding(n, 32) for n in (50, 16, 2))
        self.query, self.key, self.value, self.out, self.up, self.down = (
            nn.Linear(32, 32) for _ in range(6)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(32) for _ in range(3))
        self.register_buffer("position_ids", torch.arange(16)[None])

    def forward(self, input_ids, attention_mask, token_type_ids):
        positions = self.positions(self.position_ids[:, : input_ids.size(1)])
        x = self.norms[0](self.words(input_ids) + self.types(token_type_ids) + positions)
        q, k, v = (
            f(x).view(*x.size()[:-1], 4, 8).permute(0, 2, 1, 3)
            for f in (self.query, self.key, self.value)
        )
        mask = (1.0 - attention_mask[:, None, None, :].float()) * -10000.0
        weights = (q @ k.transpose(-1, -2) / 8**0.5 + mask).softmax(-1)
        seen = (weights @ v).permute(0, 2, 1, 3).contiguous()
        x = self.norms[1](self.out(seen.view(*seen.size()[:-2], 32)) + x)
        return self.norms[2](self.down(nn.functional.gelu(self.up(x))) + x)


@pytest.fixture
def encoder(tool):
    mask = (np.arange(9) < RANDOM.integers(3, 10, (16, 1))).astype("i8")
    ids = RANDOM.integers(1, 50, mask.shape) * mask
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids % 2}
    axes = {name: {0: "batch", 1: "steps"} for name in inputs}
    arguments = tuple(torch.tensor(x) for x in inputs.values())
    torch.onnx.export(
        Encoder().eval(),
        arguments,
        "plain.onnx",
        input_names=list(inputs),
        dynamic_axes=axes,
        dynamo=False,
        opset_version=18,
    )
    return inputs


@pytest.mark.parametrize("choice", ["", "use_multi_head_attention", "mask_index"])
def test_a_fused_encoder(tool, encoder, choice):
    from onnxruntime.transformers import fusion_options, optimizer

    options = fusion_options.FusionOptions("bert")
    options.use_multi_head_attention = choice == "use_multi_head_attention"
    options.use_raw_attention_mask(choice != "mask_index")
    fused = optimizer.optimize_model("plain.onnx", "bert", 4, 32, options, opt_level=0)
    fused.save_model_to_file("model.onnx")
    attention = "MultiHeadAttention" if options.use_multi_head_attention else "Attention"
    assert {attention, "EmbedLayerNormalization", "SkipLayerNormalization", "BiasGelu"} <= types_in(
        "model.onnx"
    )
    agree_in_and_out(tool, "model.onnx", encoder)
    mask = encoder["attention_mask"][..., None]
    pooled = (run_onnx("model.onnx", encoder)[0] * mask).sum(1) / mask.sum(1)
    assert (
        output_error(predict("model.onnx", encoder, Path(), "--set", "backbone.pool=mean"), pooled)
        < 1e-5
    )
    adapters_learn(
        tool, "model.onnx", encoder, "value" if options.use_multi_head_attention else "Attention*"
    )
    if choice == "":
        quantization.quantize_dynamic(
            "model.onnx", "small.onnx", extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT}
        )
        assert "QAttention" in types_in("small.onnx")
        within_noise(tool, "plain.onnx", "small.onnx", encoder)


def test_a_dynamically_quantised_encoder(tool, encoder):
    quantization.quantize_dynamic("plain.onnx", "model.onnx", per_channel=True, reduce_range=True)
    within_noise(tool, "plain.onnx", "model.onnx", encoder)
    assert {"MatMulIntegerToFloat", "DynamicQuantizeMatMul"} <= types_in(optimised("model.onnx"))
    within_noise(tool, "plain.onnx", "fused_model.onnx", encoder)
    adapters_learn(tool, "model.onnx", encoder, "query,value")


@pytest.mark.parametrize(
    ("bits", "block", "symmetric"), [(4, 16, True), (4, 16, False), (4, 64, False), (8, 32, False)]
)
def test_blocks_of_few_bits_stay_small(tool, encoder, bits, block, symmetric):
    from onnxruntime.quantization import matmul_nbits_quantizer as blocks

    kinds = ("MatMul", "Gather") if block == 16 else ("MatMul",)
    config = blocks.DefaultWeightOnlyQuantConfig(
        block, symmetric, op_types_to_quantize=kinds, bits=bits
    )
    quantizer = blocks.MatMulNBitsQuantizer(onnx.load("plain.onnx"), bits, algo_config=config)
    quantizer.process()
    quantizer.model.save_model_to_file("model.onnx")
    assert "MatMulNBits" in types_in("model.onnx")
    agree_in_and_out(tool, "model.onnx", encoder, 1e-4)
    adapters_learn(tool, "model.onnx", encoder, "up")
    small, large = (
        tool.json("check", path, "--set", "backbone.typical_extent=9")[0]["weight_bytes"]
        for path in ("model.onnx", "plain.onnx")
    )
    assert small < 0.6 * large


@pytest.mark.parametrize("labels", [[3, 5, 9], ["ant", "bee", "cat"], [0, 1]])
@pytest.mark.parametrize("linear", [False, True])
def test_a_scikit_learn_pipeline(tool, labels, linear):
    from skl2onnx import to_onnx
    from sklearn import linear_model, neural_network, pipeline, preprocessing

    x = (50 + 10 * RANDOM.normal(size=(40, 4))).astype("f4")
    last = (
        linear_model.LogisticRegression()
        if linear
        else neural_network.MLPClassifier(8, max_iter=20, random_state=0)
    )
    fitted = pipeline.make_pipeline(preprocessing.StandardScaler(), last)
    fitted.fit(x, np.array(labels)[x[:, : len(labels)].argmax(1)])
    onnx.save(to_onnx(fitted, x[:1]), "model.onnx")
    chosen = fitted.predict(x)
    numbers = np.searchsorted(labels, chosen) if isinstance(labels[0], str) else chosen
    expected = flat([numbers, fitted.predict_proba(x)])
    np.testing.assert_allclose(predict("model.onnx", {"x": x}, Path()).ravel(), expected, atol=1e-5)


def test_check_lists_the_nodes_of_a_file_that_cannot_run(tool):
    peer = Peer(nn.Sequential(nn.Linear(3, 4), Function(torch.atan)), {"x": torch.randn(2, 3)})
    listed = tool.run("check", export(peer, Path("model.onnx"), "torchscript"), status=1)
    rows = [line.split() for line in listed.stdout.splitlines()[1:]]
    assert rows == [["/0/Gemm", "Gemm"], ["/1/Atan", "Atan", "Atan"]]
    tool.run("check", "model.onnx", "--set", "backbone.cut=/0/Gemm")
