"""Importing and exporting hold each weight once."""

import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_parity import output_error, run_onnx
from support import PROGRAM, write_ini, write_safetensors

MIB = 1 << 20
WEIGHT_BYTES = 36 * MIB
# Well below a second copy of the one weight, even as int4 codes with their scales (5.6 MiB).
ALLOWANCE = 4 * MIB


def write_model(kind, width):
    """One weight, of WEIGHT_BYTES as float32 at a width of 1024. Gives a sample."""
    convolves = kind == "conv"
    shape = (width, width, 3, 3) if convolves else (3 * width, 3 * width)
    weight = np.random.default_rng(0).standard_normal(shape, "f4") / width
    x = np.ones((1, width, 3, 3) if convolves else (1, 3 * width), "f4")
    halves = kind.startswith("half")
    weight = weight.astype("f2") if halves else weight
    tensor = numpy_helper.from_array(weight, "w")
    if kind.endswith("listed"):
        tensor.ClearField("raw_data")
        numbers = weight.view("u2") if halves else weight
        (tensor.int32_data if halves else tensor.float_data).extend(numbers.ravel().tolist())
    if kind == "unaligned":
        Path("w.data").write_bytes(b"." + tensor.raw_data)
        onnx.external_data_helper.set_external_data(tensor, "w.data", 1)
        tensor.ClearField("raw_data")
    prepare = helper.make_node("Cast", ["w"], ["v"], to=onnx.TensorProto.FLOAT)
    if kind == "transposed":
        prepare = helper.make_node("Transpose", ["w"], ["v"])
    product = helper.make_node("MatMul", ["x", "v"], ["y"], "product")
    nodes = [helper.make_node("Conv", ["x", "w"], ["y"])] if convolves else [prepare, product]
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, extents)]
        for name, extents in (("x", ["N", *x.shape[1:]]), ("y", None))
    ]
    graph = helper.make_graph(nodes, "net", *ports, [tensor])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    Path("model.onnx").write_bytes(model.SerializeToString())
    return x


def peak_bytes(*arguments):
    command = ["/usr/bin/time", "-o", "peak.txt", "-f", "%M", PROGRAM, *arguments]
    subprocess.run(command, check=True, capture_output=True)
    return int(Path("peak.txt").read_text()) * 1024


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, []) for kind in ("conv", "unaligned", "half", "listed", "half listed")),
        ("transposed", ["--set", "backbone.trainable=true"]),
        ("plain", ["--set", "backbone.lora=product", "--initial"]),
        ("plain", ["--quantize", "int8"]),
        ("plain", ["--quantize", "int4"]),
    ],
)
def test_a_large_weight_is_held_once(tool, kind, options):
    command = ["export", "model.onnx", "--output", "ours.onnx", *options]
    write_model(kind, 16)
    small = peak_bytes(*command)
    inputs = {"x": write_model(kind, 1024)}
    assert peak_bytes(*command) - small < WEIGHT_BYTES + ALLOWANCE
    if "--quantize" not in options:
        (expected,) = run_onnx("model.onnx", inputs)
        assert output_error(run_onnx("ours.onnx", inputs)[0], expected) < 1e-5


@pytest.mark.parametrize(("precision", "largest", "length"), [("int8", 127, 128), ("int4", 7, 32)])
@pytest.mark.parametrize("transposed", [0, 1])
def test_codes_and_adapters_are_right_in_every_piece(tool, precision, largest, length, transposed):
    """Odd extents, so that pieces, blocks and bytes of codes all end in different places."""
    random = np.random.default_rng(0)
    weight = random.standard_normal((301, 301), "f4")
    ports = [[helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, ["N", 301])] for n in "xy"]
    node = helper.make_node("Gemm", ["x", "w"], ["y"], "product", transB=transposed)
    graph = helper.make_graph([node], "net", *ports, [numpy_helper.from_array(weight, "w")])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), "model.onnx")
    identity = {"x": np.eye(301, dtype="f4")}
    tool.run("export", "model.onnx", "--quantize", precision, "--output", "base.onnx")
    (base,) = run_onnx("base.onnx", identity)
    error = np.abs(base - (weight.T if transposed else weight)).max()
    assert error <= np.abs(weight).max() / largest / 2
    columns = (weight.T if transposed else weight).copy()
    for block in np.split(columns, range(length, 301, length)):
        scale = np.abs(block).max(0) / np.float32(largest)
        block[:] = np.rint(block / scale) * scale
    np.testing.assert_array_equal(base, columns)

    down, up = random.standard_normal((8, 301), "f4"), random.standard_normal((301, 8), "f4")
    name = "backbone.product/Gemm.lora_{}.weight"
    write_safetensors("lora.safetensors", {name.format("A"): down, name.format("B"): up})
    adapted = ["--set", "backbone.lora=product", "--weights", "lora.safetensors", "--partial"]
    tool.run("export", "base.onnx", *adapted, "--output", "merged.onnx")
    assert output_error(run_onnx("merged.onnx", identity)[0], base + (up @ down).T) < 1e-5


def test_bytes_with_an_offset_are_multiplied_in_8_bits_within_any_budget(tool):
    random = np.random.default_rng(0)
    stored = {
        "codes": random.integers(0, 256, (300, 400), "u1"),
        "scales": random.uniform(0.5, 2, 400).astype("f4"),
        "offsets": random.integers(100, 150, 400, "u1"),
    }
    nodes = [
        helper.make_node("DequantizeLinear", list(stored), ["w"], axis=1),
        helper.make_node("MatMul", ["x", "w"], ["y"]),
    ]
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", width])]
        for name, width in (("x", 300), ("y", 400))
    ]
    tensors = [numpy_helper.from_array(array, name) for name, array in stored.items()]
    graph = helper.make_graph(nodes, "net", *ports, tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), "model.onnx")
    x = random.standard_normal((5, 300), "f4")
    np.save("x.npy", x)
    exact = x @ ((stored["codes"].astype("f8") - stored["offsets"]) * stored["scales"])

    def error(*options):
        tool.run("predict", "model.onnx", "--data", "x.npy", "--output", "y.npy", *options)
        return np.linalg.norm(np.load("y.npy") - exact) / np.linalg.norm(exact)

    assert error("--precision", "float32") < 1e-6
    # Both operands are rounded to steps of 1/127 of a peak within five deviations.
    assert 1e-4 < error() < 2**0.5 * 5 / 127 / 12**0.5
    least = tool.error("predict", "model.onnx", "--data", "x.npy", "--memory-budget", "1M")
    assert error("--memory-budget", least.split()[-1]) == error()


def test_the_codes_of_quantised_convolutions_train_within_the_smallest_budget(tool):
    random = np.random.default_rng(0)
    tensors = [
        numpy_helper.from_array(np.float32(0.02), "step"),
        numpy_helper.from_array(np.float32(1e-4), "fine"),
    ]
    nodes = []
    for k in range(16):
        codes = random.integers(-127, 128, (256, 256, 3, 3)).astype("i1")
        tensors += [
            numpy_helper.from_array(codes, f"c{k}"),
            numpy_helper.from_array(np.ones(256, "f4"), f"b{k}"),
        ]
        nodes += [
            helper.make_node("DequantizeLinear", [f"c{k}", "fine"], [f"w{k}"]),
            helper.make_node("Conv", [f"x{k}", f"w{k}", f"b{k}"], [f"y{k}"], pads=[1] * 4),
            helper.make_node("QuantizeLinear", [f"y{k}", "step"], [f"q{k}"]),
            helper.make_node("DequantizeLinear", [f"q{k}", "step"], [f"x{k + 1}"]),
        ]
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", 256, 2, 2])]
        for name in ("x0", "x16")
    ]
    graph = helper.make_graph(nodes, "net", *ports, tensors)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), "model.onnx")
    np.save("x.npy", np.ones((2, 256, 2, 2), "f4"))
    write_ini(model="loss=mse batch_size=2", net="backbone=model.onnx train_biases=true")
    command = [
        "train",
        "model.ini",
        "--data",
        "x.npy",
        "--labels",
        "x.npy",
        "--save-delta",
        "d.safetensors",
    ]
    (budget,) = re.findall(r"(\d+)K", tool.error(*command, "--memory-budget", "12M"))
    assert peak_bytes(*command, "--memory-budget", f"{budget}K") <= int(budget) * 1024
