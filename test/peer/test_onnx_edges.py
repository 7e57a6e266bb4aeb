"""Types, attributes and values at which an operator could be wrong without an error."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx_parity import predict, run_onnx
from test_onnx_operators import as_float, build, floats, op

pytestmark = pytest.mark.usefixtures("tool")

TIMES = 1_700_000_000 + np.array([[[1, 30, 59], [7, 3, 11]], [[5, 2, 8], [13, 17, 19]]])
SMALL = np.array([[[4, 9, 16], [27, 125, 1]], [[49, 2, 3], [64, 100, 8]]])
SIGNED = floats(2, 3, 4)
WITH_ZEROS = np.float32([[1, 2, -0.0, 3], [0, 1, 2, 3]])
INFINITE = op("Reciprocal", "x")
IMAGE = np.arange(30, dtype="f4").reshape(1, 1, 5, 6)
EMPTY = np.zeros((3, 0), "f4")
LENGTH = op("Gather", op("Shape", "x"), 1)
BARE = op("Squeeze", "x")


def last_digits(expression):
    return op("Mod", expression, [1000])


def save(expression, x, opset=21, batch="N", shape=None):
    model = build(expression, shape or x.shape[1:], opset, batch)
    model.graph.input[0].type.tensor_type.elem_type = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    onnx.save(model, "model.onnx")
    np.save("x.npy", x)


def assert_same(actual, expected):
    """Within a few roundings of float32, which tells apart all integers below 100,000."""
    np.testing.assert_allclose(actual.ravel(), expected.ravel(), rtol=2e-6, atol=2e-6)


def case(name, expression, x, opset=21):
    return pytest.param(expression, x, opset, id=name)


def resize(mode, factor):
    scales = np.float32([1, 1, factor, factor])
    return op("Resize", "x", None, scales, mode="linear", coordinate_transformation_mode=mode)


CASES = [
    *(
        case(f"{kind}-{axes}", last_digits(op(f"Reduce{kind}", "x", axes)), TIMES)
        for kind in ("Sum", "Mean", "Max", "Min", "L1", "L2")
        for axes in ([1], [1, 2])
    ),
    case("mean-of-nanoseconds", op("Div", op("ReduceMean", "x", [1, 2]), 10**17), TIMES * 10**9),
    case("sum-beyond-int32", op("ReduceSum", "x", [2]), TIMES.astype("i4")),
    case("backwards-to-the-end", op("Slice", "x", [-1], [2**63 - 1], [2], [-1]), SIGNED),
    case("same-size", resize("asymmetric", 1.1), IMAGE),
    case(
        "tie",
        op(
            "Resize",
            "x",
            None,
            None,
            [5, 8],
            axes=[2, 3],
            coordinate_transformation_mode="asymmetric",
            nearest_mode="round_prefer_ceil",
        ),
        IMAGE,
    ),
    case("mean-int32", op("ReduceMean", op("Neg", "x"), [2]), SMALL.astype("i4")),
    case("max-bool", op("ReduceMax", op("Greater", "x", [20]), [2]), SMALL),
    *(
        case(
            f"cumsum-{flags}",
            wrap(op("CumSum", terms, 1, exclusive=flags & 1, reverse=flags >> 1)),
            x,
        )
        for flags in range(4)
        for wrap, terms, x in ((last_digits, "x", TIMES), (as_float, INFINITE, WITH_ZEROS))
    ),
    case("integer-matmul", last_digits(op("MatMul", "x", SMALL[0].T)), TIMES),
    case("integer-clip", last_digits(op("Clip", "x", 1_700_000_003, 1_700_000_031)), TIMES),
    case("integer-pad", last_digits(op("Pad", "x", [0, 0, 1, 0, 0, 0], 1_700_000_003)), TIMES),
    case("root", op("Pow", "x", np.float32([0.5, 1.5, -1])), SMALL),
    case("root-of-times", op("Pow", "x", 0.5), TIMES),
    case("large-power", last_digits(op("Pow", "x", 5.0)), SMALL),
    *(
        case(f"noop-{kind}", op(f"Reduce{kind}", "x", noop_with_empty_axes=1), SIGNED)
        for kind in ("Sum", "Mean", "Max", "L1", "L2", "Prod")
    ),
    case(
        "noop-of-a-shape",
        op("Add", "x", op("ReduceProd", [2, 3, 4], noop_with_empty_axes=1)),
        SMALL,
    ),
    *(
        case(f"{mode}-{factor}", resize(mode, factor), IMAGE)
        for mode in ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners")
        for factor in (0.25, 0.7, 1.5)
    ),
    case("empty-shape", op("Add", "x", op("Shape", np.zeros((2, 0, 4), "f4"))), SMALL),
    *(
        case(f"empty-{kind}", op("Add", "x", op(f"Reduce{kind}", EMPTY, [1])), SIGNED)
        for kind in ("Sum", "Prod", "Max", "Min", "L2")
    ),
    case("empty-part", op("Concat", op("Slice", "x", [2], [2], [2]), "x", axis=2), SIGNED),
    case("default-bound", op("Clip", INFINITE, 0.0), WITH_ZEROS),
    case("crop-and-wrap", op("Pad", "x", [0, 0, 0, -2, 0, 0, 0, 3], mode="wrap"), IMAGE),
    case("dropped-term", op("Gemm", "x", floats(4, 4), INFINITE, beta=0.0), WITH_ZEROS),
    case("half", op("Cast", op("Mul", "x", 5000.0), to=TensorProto.FLOAT16), SIGNED),
    case("byte", op("Cast", op("Mul", "x", 500.0), to=TensorProto.UINT8), SIGNED),
]


@pytest.mark.parametrize(("expression", "x", "opset"), CASES)
def test_values_match_in_and_out(tool, tmp_path, expression, x, opset):
    save(as_float(expression), x, opset)
    (expected,) = run_onnx("model.onnx", {"x": x})
    assert_same(predict("model.onnx", {"x": x}, tmp_path), expected)
    tool.run("export", "model.onnx", "--output", "ours.onnx")
    assert_same(run_onnx("ours.onnx", {"x": x})[0], expected)


def test_arithmetic_on_a_symbolic_length_is_exact(tmp_path):
    expression = last_digits(op("Add", "x", op("Add", LENGTH, 1_700_000_001)))
    save(as_float(expression), SMALL, shape=["T", 3])
    assert_same(predict("model.onnx", {"x": SMALL}, tmp_path), (SMALL + 3).astype("f4"))


@pytest.mark.parametrize(
    "expression",
    [
        op("Softmax", BARE, axis=1),
        op("ReduceSum", BARE, [1], keepdims=0),
        op("Unsqueeze", op("CumSum", BARE, 1), [0]),
        op("Softmax", op("Squeeze", "x", [0]), axis=1),
        op("MatMul", op("Squeeze", op("ReduceMean", "x", [1])), floats(4, 2)),
    ],
)
def test_squeeze_drops_a_batch_of_one(tmp_path, expression):
    save(expression, SIGNED, batch=1)
    expected = np.stack([run_onnx("model.onnx", {"x": x[None]})[0] for x in SIGNED])
    assert_same(predict("model.onnx", {"x": SIGNED}, tmp_path), expected)


@pytest.mark.parametrize(
    ("expression", "fine", "wrong", "shape", "named"),
    [
        (op("Softmax", BARE, axis=1), SIGNED, SIGNED[:1], [3, 4], "Squeeze"),
        (op("Softmax", BARE, axis=1), SIGNED, SIGNED[:, :1], ["T", 4], "Squeeze"),
        (op("Cast", "x", to=TensorProto.DOUBLE), SMALL, TIMES, [2, 3], "Cast to double"),
        (op("Neg", "x"), SMALL / 3, TIMES / 3, [2, 3], "takes doubles"),
        (op("Slice", "x", [-2], [-(2**63)], [1], [-2]), SIGNED, SIGNED[:, :1], ["T", 4], "Slice"),
        (op("Pow", "x", 0.5), SMALL, -SMALL, [2, 3], "Pow"),
        (
            op("GatherND", floats(3, 3), "x"),
            SMALL[..., :2] % 3,
            SMALL[:, :1, :2] % 2 * [0, 3],
            ["T", 2],
            "GatherND",
        ),
        (op("Add", "x", op("Div", op("Sub", LENGTH, 2), 3)), SMALL, SMALL[:, :1], ["T", 3], "Div"),
    ],
)
def test_samples_that_would_get_other_values_are_refused(
    tool, tmp_path, expression, fine, wrong, shape, named
):
    save(as_float(expression), wrong, shape=shape)
    assert named in tool.error("predict", "model.onnx", "--data", "x.npy", "--output", "y.npy")
    (expected,) = run_onnx("model.onnx", {"x": fine})
    assert_same(predict("model.onnx", {"x": fine}, tmp_path), expected)


def test_a_lone_sample_passes_a_squeeze_that_nothing_counts_past(tmp_path):
    save(op("Softmax", op("MatMul", BARE, floats(4, 2))), SIGNED)
    (expected,) = run_onnx("model.onnx", {"x": SIGNED[:1]})
    assert_same(predict("model.onnx", {"x": SIGNED[:1]}, tmp_path), expected)


def test_an_integer_result_is_not_rounded(tool):
    save(op("Identity", "x"), TIMES)
    assert "would round" in tool.error("predict", "model.onnx", "--data", "x.npy")


def test_integers_are_not_rounded_on_their_way_in(tool):
    save(as_float(last_digits("x")), TIMES)
    arguments = ["--data", "x.npy", "--set", "backbone.input_shape=2:3"]
    assert "arrive as float32" in tool.error("predict", "model.onnx", *arguments)


def test_a_crop_that_keeps_the_size_is_not_skipped(tool):
    region = np.float32([0, 0, 0.2, 0.2, 1, 1, 0.8, 0.8])
    mode = {"coordinate_transformation_mode": "tf_crop_and_resize"}
    save(op("Resize", "x", region, np.ones(4, "f4"), **mode), IMAGE)
    assert "tf_crop_and_resize" in tool.error("check", "model.onnx")


@pytest.mark.parametrize(
    "window",
    [{"kernel_shape": [2, 2], "dilations": [2, 2]}, {"kernel_shape": [1, 1], "strides": [3, 3]}],
)
def test_padding_that_engines_place_differently_is_refused(tool, window):
    save(op("AveragePool", "x", auto_pad="SAME_UPPER", **window), IMAGE)
    assert "auto_pad" in tool.error("check", "model.onnx")


def test_old_batch_norm_in_training_mode_is_refused(tool):
    model = build(op("BatchNormalization", "x", *[floats(3, low=0.1)] * 4), (3, 4), 9, "N")
    model.graph.node[0].output.extend(["mean", "variance", "saved_mean", "saved_variance"])
    onnx.save(model, "model.onnx")
    assert "BatchNormalization with several outputs" in tool.error("check", "model.onnx")


def test_eval_finds_the_softmax_of_our_own_export(tool):
    x, labels = floats(20, 6), np.arange(20) % 4
    save(op("Softmax", op("MatMul", "x", 5 * floats(6, 4))), x)
    np.save("y.npy", labels)
    tool.run("export", "model.onnx", "--output", "ours.onnx")
    (chances,) = run_onnx("model.onnx", {"x": x})
    (scores,) = tool.json("eval", "ours.onnx", "--data", "x.npy", "--labels", "y.npy")
    assert scores["loss"] == pytest.approx(-np.log(chances[np.arange(20), labels]).mean(), 1e-5)
