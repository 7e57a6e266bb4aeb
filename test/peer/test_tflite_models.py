"""What users do with a TFLite file: predict, cut, train a head or adapters, and export."""

from pathlib import Path

import numpy as np
import pytest
import tflite_parity
from ai_edge_litert import schema_py_generated as schema
from onnx_parity import run_onnx
from PIL import Image
from support import read_safetensors, write_ini
from tflite_files import Graph, classifier, floats

FORMS = ["float32", "float16", "dynamic", "int8"]
PIXELS = np.random.default_rng(1).integers(0, 256, (24, 8, 6, 3)).astype("u1")
IMAGES = PIXELS / np.float32(255)
TRAINING = {
    "model": "loss=cross epochs=40 batch_size=24",
    "optimizer": "type=adam learning_rate=0.02",
}
SAMPLES = ["--data", "x.npy", "--labels", "y.npy"]


def saved(form):
    content = classifier(form)
    Path("net.tflite").write_bytes(content)
    np.save("x.npy", IMAGES)
    np.save("y.npy", np.arange(24) % 4)
    return content


def losses(tool, *arguments):
    return [
        line["loss"]
        for line in tool.json("train", "model.ini", *SAMPLES, *arguments)
        if "epoch" in line
    ]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_predicts_and_scores_as_the_runtime_does(tool, form):
    content = saved(form)
    expected = tflite_parity.run(content, [IMAGES])
    chances = tool.outputs("net.tflite", "--data", "x.npy")
    assert np.abs(chances.ravel() - expected).max() <= tflite_parity.allowance(
        content, [IMAGES], expected
    )
    (scores,) = tool.json("eval", "net.tflite", *SAMPLES)
    assert scores["loss"] == pytest.approx(
        -np.log(chances[np.arange(24), np.arange(24) % 4]).mean(), 1e-4
    )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("keys", ["lora=dense", "train_biases=true"])
def test_parts_train_and_export(tool, form, keys):
    saved(form)
    write_ini(**TRAINING, net=f"backbone=net.tflite {keys}")
    first, *_, last = losses(tool, "--save-delta", "delta.safetensors")
    assert last < first
    names = {"lora=dense": {"dense/BiasAdd.lora_A.weight", "dense/BiasAdd.lora_B.weight"}}
    wanted = names.get(keys, {"conv/bias", "dense/bias"})
    assert set(read_safetensors("delta.safetensors")[0]) == {f"net.{name}" for name in wanted}

    trained = ["model.ini", "--delta", "delta.safetensors"]
    tool.run("export", *trained, "--output", "ours.onnx")
    ours = tool.outputs(*trained, "--data", "x.npy", "--precision", "float32")
    # A logit that falls on the other side of a tie moves a probability by a quarter of its step.
    limit = 0.03 / 2 if form == "int8" else 1e-5
    np.testing.assert_allclose(run_onnx("ours.onnx", {"image": IMAGES})[0], ours, atol=limit)


@pytest.mark.parametrize("form", FORMS)
def test_only_float_weights_train(tool, form):
    saved(form)
    write_ini(**TRAINING, net="backbone=net.tflite train_from=dense")
    if form.startswith("float"):
        assert tool.json("check", "model.ini")[0]["trainable_parameters"] == 4 * 64 + 4
    else:
        assert "quantised, so they cannot train" in tool.error("check", "model.ini")


def test_a_cut_takes_each_name_of_a_node_and_pools_its_cells(tool):
    saved("float32")
    cells, same, again = (
        tool.outputs("net.tflite", "--data", "x.npy", "--set", f"backbone.cut={name}")
        for name in ("conv", "conv/Relu", "conv/Relu;conv/BiasAdd;dense/MatMul")
    )
    assert cells.shape == (24, 8, 6, 16) and (cells == same).all() and (cells == again).all()
    write_ini(net="backbone=net.tflite cut=conv pool=mean")
    np.testing.assert_allclose(
        tool.outputs("model.ini", "--data", "x.npy"), cells.mean((1, 2)), 1e-5
    )


@pytest.mark.parametrize("form", ["float32", "dynamic", "int8"])
def test_an_nntrainer_file_keeps_only_its_head_in_the_bin(tool, form):
    saved(form)
    head = "type=fully_connected unit=4 activation=softmax"
    write_ini(**TRAINING, net="backbone=net.tflite input_shape=8:6:3", head=head)
    losses(tool, "--save", "head.bin")
    numbers = np.fromfile("head.bin", "f4")
    logits = (
        tool.outputs("net.tflite", "--data", "x.npy") @ numbers[:16].reshape(4, 4) + numbers[16:20]
    )
    expected = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    actual = tool.outputs("model.ini", "--weights", "head.bin", "--data", "x.npy")
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    refusal = tool.error(
        "train", "model.ini", *SAMPLES, "--set", "net.lora=dense", "--save", "more.bin"
    )
    assert "a backbone that trains" in refusal


def test_photos_and_arrays_reach_a_channels_last_input(tool):
    content = saved("float32")
    mean, deviation = np.float32([0.4, 0.5, 0.6]), np.float32([0.2, 0.3, 0.4])
    write_ini(train_set="mean=0.4,0.5,0.6 std=0.2,0.3,0.4 resize=true", net="backbone=net.tflite")
    large = np.kron(PIXELS[0], np.ones((3, 2, 1), "u1"))
    resized = [
        Image.fromarray(large[..., k].astype("f4")).resize((6, 8), Image.BILINEAR) for k in range(3)
    ]
    Image.fromarray(PIXELS[0]).save("colour.png")
    Image.fromarray(PIXELS[0, ..., 0]).save("grey.png")
    np.save("large.npy", large[None])
    np.save("planes.npy", PIXELS[:1].transpose(0, 3, 1, 2))
    for file, pixels in {
        "colour.png": PIXELS[0],
        "grey.png": PIXELS[0, ..., :1].repeat(3, 2),
        "large.npy": np.stack(resized, 2),
        "planes.npy": PIXELS[0],
    }.items():
        expected = tflite_parity.run(content, [(pixels[None] / 255 - mean) / deviation])
        np.testing.assert_allclose(
            tool.outputs("model.ini", "--data", file)[0], expected, atol=1e-5
        )
    tool.run("export", "model.ini", "--output", "ours.onnx")
    np.testing.assert_allclose(
        run_onnx("ours.onnx", {"image": IMAGES[:1]})[0][0], expected, atol=1e-5
    )


def test_our_own_layers_do_not_take_rows_for_channels(tool):
    write_ini(
        train_set="resize=true", net="type=conv2d input_shape=8:6:3 filters=2 kernel_size=1,1"
    )
    tool.run("export", "model.ini", "--initial", "--output", "w.safetensors")
    Image.fromarray(PIXELS[0]).save("photo.png")
    np.save("planes.npy", PIXELS[:1, :5].transpose(0, 3, 1, 2))
    assert "1:H:W or 3:H:W" in tool.error(
        "predict", "model.ini", "--weights", "w.safetensors", "--data", "photo.png"
    )
    assert "channels:height:width" in tool.error(
        "predict", "model.ini", "--weights", "w.safetensors", "--data", "planes.npy"
    )


def test_a_custom_operator_is_named_and_matters_only_before_the_cut(tool):
    model = schema.ModelT.InitFromPackedBuf(saved("float32"), 0)
    code = model.operatorCodes[-1]
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
    code.customCode = "Sharpen"
    Path("net.tflite").write_bytes(tflite_parity.serialized(model))
    listed = tool.run("check", "net.tflite", status=1)
    assert "custom operator Sharpen (chances)" in listed.stderr
    assert ["dense/BiasAdd", "FULLY_CONNECTED"] in [
        line.split() for line in listed.stdout.splitlines()
    ]
    assert tool.outputs("net.tflite", "--data", "x.npy", "--set", "backbone.cut=dense").shape == (
        24,
        4,
    )


def test_merged_biases_train_apart(tool):
    g = Graph()
    x, bias = g.input((4,)), g.stored(np.zeros(4, "f4"))
    for _ in range(2):
        x = g.op("FULLY_CONNECTED", x, floats(4, 4), bias, options="FullyConnected")
    Path("net.tflite").write_bytes(g.finish(x))
    (counts,) = tool.json("check", "net.tflite", "--set", "backbone.train_biases=true")
    assert counts["trainable_parameters"] == 8


def test_unsigned_weights_of_an_old_dynamic_range_file_are_signed(tool):
    g, codes = Graph(), (floats(5, 8) * 127).astype("i1")
    weights = g.stored(codes.view("u1"), scale=0.01)
    y = g.op("FULLY_CONNECTED", g.input((8,)), weights, floats(5) * 0, options="FullyConnected")
    Path("net.tflite").write_bytes(g.finish(y))
    x = floats(3, 8)
    np.save("x.npy", x)
    # The runtime rounds each input by up to half of 1/127.
    limit = np.abs(codes * 0.01).sum(1).max() / 254
    expected = tflite_parity.run(g.finish(y), [x])
    np.testing.assert_allclose(
        tool.outputs("net.tflite", "--data", "x.npy").ravel(), expected, atol=limit
    )
