"""Single operators against ONNX Runtime: as we run them, and as we write them again."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_parity import output_error, predict, run_onnx

RANDOM = np.random.default_rng(0)
IMAGE, ROW, MATRIX = (4, 7, 9), (4, 9), (6,)


def floats(*shape, low=-1.0):
    return RANDOM.uniform(low, 1, shape).astype("f4")


def op(kind, *operands, **attributes):
    """An operand is "x", another op, None, an array, or a list of integers."""
    return kind, operands, attributes


def build(expression, shape, opset, batch):
    nodes, tensors = [], []

    def name_of(operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        if not isinstance(operand, tuple):
            array = np.asarray(operand, "f4" if isinstance(operand, float) else None)
            tensors.append(numpy_helper.from_array(array, f"t{len(tensors)}"))
            return tensors[-1].name
        kind, operands, attributes = operand
        inputs = [name_of(each) for each in operands]
        outputs = [f"n{len(nodes)}_{k}" for k in range(attributes.get("num_outputs", 1))]
        nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs[-1]

    output = helper.make_tensor_value_info(name_of(expression), onnx.TensorProto.FLOAT, None)
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [batch, *shape])
    graph = helper.make_graph(nodes, "case", [x], [output], tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def as_float(expression):
    return op("Cast", expression, to=onnx.TensorProto.FLOAT)


def case(expression, shape=IMAGE, opset=21):
    return pytest.param(expression, shape, opset, id=expression[0])


INTEGERS = op("Cast", op("Mul", "x", 20.0), to=onnx.TensorProto.INT64)
POSITIVE = op("Add", "x", 2.0)
ABOVE, BELOW = op("Greater", "x", 0.1), op("LessOrEqual", "x", floats(9))
WIDTH = op("Gather", op("Shape", "x"), -1)
CODES = RANDOM.integers(-128, 128, (6, 5)).astype("i1")
HEADS = op("Reshape", "x", [0, 2, 3, 6])
UNARY = """Abs Ceil Cos Dropout Elu Erf Exp Floor Gelu GlobalAveragePool GlobalMaxPool HardSigmoid
    HardSwish Identity LeakyRelu LogSoftmax Mish Neg Relu Selu Sigmoid Sin Softmax Softplus Tan
    Tanh Trilu"""
STEPS, BOTH_WAYS = (
    op("Transpose", "x", perm=[1, 0, 2]),
    {"direction": "bidirectional", "hidden_size": 2},
)
GRID = 0.005, np.int8(-20)
POOLING = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 0, 0]}

CASES = [
    *(case(op(kind, "x")) for kind in UNARY.split()),
    *(case(op(kind, POSITIVE)) for kind in ("Log", "Sqrt", "Reciprocal")),
    *(
        case(op(kind, floats(4, 1, 1), POSITIVE))
        for kind in ["Add", "Sub", "Mul", "Div", "Max", "Min", "Sum"]
    ),
    *(case(as_float(op(kind, ABOVE, BELOW))) for kind in ("And", "Or", "Xor")),
    *(
        case(op(f"Reduce{kind}", "x", [1, -1], keepdims=int(kind < "N")))
        for kind in ["Sum", "Mean", "Max", "Min", "L1", "L2"]
    ),
    *(case(as_float(op("Mod", INTEGERS, [-7], fmod=fmod))) for fmod in (0, 1)),
    case(as_float(op("Div", INTEGERS, [3]))),
    case(op("Where", op("Not", op("Equal", INTEGERS, [0])), "x", floats(9))),
    case(op("Pow", POSITIVE, 1.5)),
    case(op("Clip", "x", None, 0.25)),
    case(op("Clip", "x", min=-0.5, max=0.25), opset=9),
    case(op("Gelu", "x", approximate="tanh")),
    case(op("Swish", "x", alpha=2.0), opset=24),
    case(op("PRelu", "x", floats(4, 1, 1))),
    case(op("Softmax", "x", axis=1)),
    case(op("Softmax", "x", axis=2), opset=11),
    case(op("ReduceMean", "x", axes=[2, 3], keepdims=0), opset=13),
    case(op("LpNormalization", "x", axis=1)),
    case(op("CumSum", "x", 2)),
    *(
        case(op(kind, op("Mul", "x", 4.0)))
        for kind in ["Round", "Sign", "Softsign", "Celu", "ThresholdedRelu"]
    ),
    *(
        case(op(f"Reduce{kind}", POSITIVE, [1, -1]))
        for kind in ["SumSquare", "LogSum", "LogSumExp"]
    ),
    case(as_float(op("ArgMax", "x", axis=2, keepdims=0))),
    case(as_float(op("ArgMin", op("Floor", "x"), axis=-1, select_last_index=1))),
    case(op("OneHot", op("Div", INTEGERS, [5]), 4, np.float32([0, 2]), axis=1), ROW),
    case(op("Einsum", "x", floats(9, 2, 3), equation="nchw,wab->nbca")),
    case(op("Einsum", "x", POSITIVE, equation="...id,...jd->...ij")),
    case(op("STFT", op("Unsqueeze", "x", [2]), 3, op("HannWindow", 8)), (21,)),
    # Shapes
    case(op("Reshape", "x", [0, -1, 3])),
    case(op("Reshape", "x", op("Concat", op("Shape", "x", end=1), [-1], axis=0))),
    case(op("Flatten", "x")),
    case(op("Squeeze", op("Unsqueeze", "x", [1, -1]), [-1])),
    case(op("Unsqueeze", "x", axes=[2]), opset=11),
    case(op("Transpose", "x", perm=[0, 3, 1, 2])),
    case(op("Expand", op("Unsqueeze", "x", [2]), [3, 1, 1])),
    case(op("Tile", "x", [1, 2, 1, 3])),
    case(op("Concat", "x", POSITIVE, axis=-2)),
    case(op("Slice", "x", [1, -5], [2**62, -1], [1, 3])),
    case(op("Slice", "x", [-1, 1], [-(2**62), 100], [2, 3], [-2, 3])),
    case(op("Split", "x", axis=2, num_outputs=3)),
    case(op("Gather", "x", [[0, -1], [2, 2]], axis=2)),
    case(op("Gather", "x", -2, axis=1)),
    case(op("GatherElements", "x", op("Div", INTEGERS, [5]), axis=3)),
    case(op("GatherND", floats(9, 9, 2), op("Div", op("Slice", INTEGERS, [0], [2], [3]), [3]))),
    case(op("Add", "x", as_float(op("Range", WIDTH, -9, -2)))),
    case(op("Add", "x", op("ConstantOfShape", op("Shape", "x", start=1)))),
    case(op("Trilu", "x", 2, upper=0)),
    case(op("DepthToSpace", "x", blocksize=2), (8, 3, 2)),
    case(op("DepthToSpace", "x", blocksize=2, mode="CRD"), (8, 3, 2)),
    # Images
    case(op("Conv", "x", floats(6, 2, 3, 2), floats(6), group=2, dilations=[1, 2], **POOLING)),
    case(op("Conv", "x", floats(3, 4, 2, 4), auto_pad="SAME_LOWER", strides=[2, 1])),
    case(op("Conv", "x", floats(3, 4, 3), pads=[2, 1], strides=[2]), ROW),
    case(
        op(
            "ConvTranspose",
            "x",
            floats(4, 3, 3, 2),
            floats(6),
            group=2,
            output_padding=[1, 0],
            **POOLING,
        )
    ),
    case(op("MaxPool", "x", ceil_mode=1, **POOLING)),
    case(op("MaxPool", "x", kernel_shape=[2], dilations=[2]), ROW),
    case(op("AveragePool", "x", **POOLING)),
    case(op("AveragePool", "x", count_include_pad=1, ceil_mode=1, **POOLING)),
    case(op("BatchNormalization", "x", floats(4), floats(4), floats(4), floats(4, low=0.1))),
    case(op("InstanceNormalization", "x", floats(4), floats(4))),
    case(op("GroupNormalization", "x", floats(4), floats(4), num_groups=2)),
    case(op("Pad", "x", [0, 0, 1, -2, 0, 1, 2, 3], 0.5)),
    *(
        case(op("Pad", "x", [1, 3, 2, 0], None, [2, 3], mode=mode))
        for mode in ("reflect", "edge", "wrap")
    ),
    case(
        op(
            "Resize",
            "x",
            None,
            np.float32([1, 1, 2, 1.5]),
            coordinate_transformation_mode="asymmetric",
            nearest_mode="floor",
        )
    ),
    case(op("Resize", "x", None, None, [10, 4], axes=[2, 3], mode="linear")),
    case(
        op(
            "Resize",
            "x",
            None,
            None,
            [3, 12],
            axes=[2, 3],
            mode="linear",
            coordinate_transformation_mode="align_corners",
        )
    ),
    case(op("Resize", "x", None, None, [12, 4], axes=[2, 3], mode="cubic", exclude_outside=1)),
    case(op("Resize", "x", None, None, [3, 4], axes=[2, 3], mode="linear", antialias=1)),
    *(
        case(op("Resize", "x", np.float32([1, 1, 2.5, 0.6]), mode=mode), opset=10)
        for mode in ("nearest", "linear")
    ),
    case(op("SpaceToDepth", "x", blocksize=2), (3, 4, 6)),
    case(op("LRN", "x", size=3, alpha=0.5)),
    # Matrices
    case(op("Add", op("MatMul", "x", floats(9, 5)), floats(5))),
    case(op("MatMul", "x", floats(9))),
    case(op("MatMul", floats(4, 3, 7), "x")),
    case(op("Gemm", "x", floats(5, 6), floats(1, 5), transB=1, alpha=0.5, beta=2.0), MATRIX),
    case(op("LayerNormalization", "x", floats(7, 9), floats(7, 9), axis=2)),
    case(op("RMSNormalization", "x", floats(9)), opset=23),
    case(op("Attention", HEADS, HEADS, op("Neg", HEADS), is_causal=1), ROW, 23),
    case(
        op("Attention", "x", "x", "x", np.tri(4, dtype=bool), q_num_heads=3, kv_num_heads=3),
        ROW,
        23,
    ),
    case(
        op(
            "Transpose",
            op("GRU", STEPS, floats(2, 6, 9), floats(2, 6, 2), floats(2, 12), **BOTH_WAYS),
            perm=[2, 0, 1, 3],
        ),
        ROW,
    ),
    case(op("DequantizeLinear", op("QuantizeLinear", "x", *GRID), *GRID)),
    case(op("MatMul", "x", op("DequantizeLinear", CODES, 0.01)), MATRIX),
    case(op("MatMul", "x", op("DequantizeLinear", CODES, floats(5, low=0))), MATRIX),
    case(
        op("MatMul", "x", op("DequantizeLinear", CODES, floats(2, 5, low=0), axis=0, block_size=4)),
        MATRIX,
    ),
    case(
        op("MatMul", "x", op("DequantizeLinear", CODES, floats(6, low=0), CODES[:, 0], axis=0)),
        MATRIX,
    ),
]


@pytest.mark.parametrize(("expression", "shape", "opset"), CASES)
def test_operator_matches_in_and_out(tool, tmp_path, expression, shape, opset):
    inputs = {"x": floats(3, *shape)}
    onnx.save(build(expression, shape, opset, "N"), "model.onnx")
    (expected,) = run_onnx("model.onnx", inputs)
    assert output_error(predict("model.onnx", inputs, tmp_path), expected) < 1e-5

    tool.run("export", "model.onnx", "--output", "ours.onnx")
    onnx.checker.check_model("ours.onnx", full_check=True)
    assert output_error(run_onnx("ours.onnx", inputs)[0], expected) < 1e-5


@pytest.mark.parametrize(
    "expression",
    [
        op("Softmax", "x", axis=0),
        op("Sub", "x", op("ReduceMean", "x")),
        op("Concat", "x", "x", axis=0),
        op("MatMul", "x", op("Transpose", "x")),
    ],
)
def test_a_fixed_batch_never_lets_samples_mix(tool, tmp_path, expression):
    onnx.save(build(expression, MATRIX, 21, 2), "model.onnx")
    assert "export it with a dynamic batch axis" in tool.error("check", "model.onnx")
    onnx.save(build(expression, MATRIX, 21, 1), "model.onnx")
    assert_each_sample_alone("model.onnx", floats(3, *MATRIX), tmp_path)


def assert_each_sample_alone(path, x, folder):
    expected = np.stack([run_onnx(path, {"x": sample[None]})[0] for sample in x])
    assert output_error(predict(path, {"x": x}, folder), expected) < 1e-5


@pytest.mark.parametrize(
    ("expression", "shape", "opset"), [each for each in CASES if each.id != "Attention"]
)
def test_operator_runs_for_each_sample_apart(tool, tmp_path, expression, shape, opset):
    """Only then can a result of a file for one sample be joined to itself along the batch."""
    onnx.save(build(op("Concat", expression, expression, axis=0), shape, opset, 1), "model.onnx")
    assert_each_sample_alone("model.onnx", floats(3, *shape), tmp_path)


def test_eval_scores_a_bare_file(tool):
    logits = op("MatMul", "x", floats(6, 4))
    inputs, labels = floats(20, 6), np.arange(20) % 4
    np.save("x.npy", inputs)
    np.save("y.npy", labels)
    onnx.save(build(op("Softmax", logits), MATRIX, 21, "N"), "probabilities.onnx")
    onnx.save(build(logits, MATRIX, 21, "N"), "logits.onnx")
    (chances,) = run_onnx("probabilities.onnx", {"x": inputs})
    for model in ("probabilities.onnx", "logits.onnx"):
        (scores,) = tool.json("eval", model, "--data", "x.npy", "--labels", "y.npy")
        assert scores["accuracy"] == pytest.approx((chances.argmax(1) == labels).mean())
        assert scores["loss"] == pytest.approx(-np.log(chances[np.arange(20), labels]).mean(), 1e-5)
