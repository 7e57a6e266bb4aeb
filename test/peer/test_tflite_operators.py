"""Single TFLite operators against LiteRT: as we run them, and as we write them in ONNX."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import tflite_parity
from onnx_parity import output_error, predict, run_onnx
from tflite_files import RELU, RELU6, SAME, TANH, VALID, Graph, floats, sparse

IMAGE = (7, 9, 4)
MARGINS = [[0, 0], [1, 2], [2, 0], [0, 1]]
TRUTHS, INTEGERS = {"kind": "b1"}, {"kind": "i4"}
UNARY = """ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOG_SOFTMAX LOGISTIC NEG RELU RELU6 RELU_0_TO_1
    RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH GELU"""
COMPARISONS = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL"


def one(builtin, *operands, shape=IMAGE, **keys):
    """The operator on the input, and then on the other operands."""
    return pytest.param(lambda g, x: g.op(builtin, x, *operands, **keys), shape, id=builtin)


def made(name, build, shape=IMAGE):
    return pytest.param(build, shape, id=name)


def scaled(g, x):
    return g.op("MUL", x, np.float32([8]))


def above(g, x, level):
    return g.op("GREATER", x, np.float32([level]), like=TRUTHS)


def whole(g, x):
    return g.op("CAST", scaled(g, x), like=INTEGERS)


def lstm(g, x, clip, bias=0.0):
    weights = [floats(5, 3) for _ in range(4)] + [floats(5, 5) for _ in range(4)]
    biases = [floats(5) + np.float32(bias) for _ in range(4)]
    states = [g.variable(1, 5), g.variable(1, 5)]
    return g.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        *[x, *weights, None, None, None, *biases, None, None, *states],
        options="UnidirectionalSequenceLSTM",
        fusedActivationFunction=TANH,
        cellClip=clip,
    )


def dilated(g, x):
    x = g.op("SPACE_TO_BATCH_ND", x, [2, 3], [[2, 3], [3, 3]])
    x = g.convolution(x, floats(2, 3, 3, 4), floats(2), padding=VALID)
    return g.op("BATCH_TO_SPACE_ND", x, [2, 3], [[0, 1], [0, 0]])


def flattened_by_shape(g, x):
    shape = g.op("SHAPE", x, options="Shape", outType=2, like=INTEGERS)
    first = {"options": "StridedSlice", "shrinkAxisMask": 1, "like": INTEGERS}
    batch = g.op("STRIDED_SLICE", shape, [0], [1], [1], **first)
    rows = g.op("PACK", batch, np.int32(-1), options="Pack", valuesCount=2, like=INTEGERS)
    return g.op("RESHAPE", x, rows)


def transposed(padding, rows, columns):
    fields = {"options": "TransposeConv", "padding": padding, "strideH": 2, "strideW": 3}
    operands = [1, rows, columns, 3], floats(3, 3, 2, 4)
    return made(
        "TRANSPOSE_CONV", lambda g, x: g.op("TRANSPOSE_CONV", *operands, x, floats(3), **fields)
    )


def strided(*bounds, **masks):
    return one("STRIDED_SLICE", *bounds, options="StridedSlice", **masks)


CASES = [
    *(made(name, lambda g, x, name=name: g.op(name, scaled(g, x))) for name in UNARY.split()),
    *(
        made(name, lambda g, x, name=name: g.op(name, g.op("EXP", x)))
        for name in ("LOG", "SQRT", "RSQRT")
    ),
    *(
        one(name.upper(), floats(9, 1, low=0.2), options=name, fusedActivationFunction=RELU6)
        for name in ("Add", "Sub", "Mul", "Div")
    ),
    *(one(name, floats(4)) for name in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "PRELU")),
    *(
        made(name, lambda g, x, name=name: g.op("CAST", g.op(name, whole(g, x), [2], like=TRUTHS)))
        for name in COMPARISONS.split()
    ),
    *(
        made(
            name, lambda g, x, name=name: g.op("CAST", g.op(name, whole(g, x), [-3], like=INTEGERS))
        )
        for name in ("FLOOR_DIV", "FLOOR_MOD")
    ),
    *(
        made(
            name,
            lambda g, x, name=name: g.op(
                "CAST", g.op(name, above(g, x, 0.5), above(g, x, 0), like=TRUTHS)
            ),
        )
        for name in ("LOGICAL_AND", "LOGICAL_OR")
    ),
    *(
        made(
            name,
            lambda g, x, name=name: g.op(
                "CAST", g.op(name, above(g, x, 0), [3], options="Reducer", like=TRUTHS)
            ),
        )
        for name in ("REDUCE_ANY", "REDUCE_ALL")
    ),
    *(
        one(name, [1, -2], options="Reducer", keepDims=name < "S")
        for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")
    ),
    *(
        one(f"ARG_{name.upper()}", [2], options=f"Arg{name}", outputType=2, like=INTEGERS)
        for name in ("Max", "Min")
    ),
    *(
        made(name, lambda g, x, name=name: g.op(name, above(g, x, 0), x, scaled(g, x)))
        for name in ("SELECT", "SELECT_V2")
    ),
    made("POW", lambda g, x: g.op("POW", g.op("EXP", x), floats(4))),
    made("ADD_N", lambda g, x: g.op("ADD_N", x, x, scaled(g, x))),
    one("GELU", options="Gelu", approximate=True),
    one("LEAKY_RELU", options="LeakyRelu", alpha=0.3),
    one("SOFTMAX", options="Softmax", beta=2.0),
    one("L2_NORMALIZATION", options="L2Norm"),
    one("CUMSUM", np.int32(2), options="Cumsum", exclusive=True, reverse=True),
    # Networks
    *(
        made(
            name,
            lambda g, x, name=name, weights=weights, fields=fields: g.convolution(
                x, weights, floats(8), name, **fields
            ),
        )
        for name, weights in [
            ("CONV_2D", floats(8, 3, 2, 4)),
            ("CONV_2D", floats(8, 2, 3, 2)),
            ("DEPTHWISE_CONV_2D", floats(1, 3, 2, 8)),
        ]
        for fields in [
            {"padding": SAME, "strides": (2, 3), "fusedActivationFunction": RELU},
            {"padding": VALID, "dilationHFactor": 2},
        ]
    ),
    transposed(SAME, 14, 27),
    transposed(SAME, 13, 25),
    transposed(VALID, 15, 27),
    *(
        made(name, lambda g, x, name=name, padding=padding: g.pool(name, x, padding=padding))
        for name, padding in itertools.product(["MAX_POOL_2D", "AVERAGE_POOL_2D"], [SAME, VALID])
    ),
    *(
        one(name, size, options=options, alignCorners=mode == 1, halfPixelCenters=mode == 2)
        for name, options in [
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        ]
        for size, mode in itertools.product([[21, 6], [4, 1]], range(3))
    ),
    one("DEPTH_TO_SPACE", options="DepthToSpace", blockSize=2, shape=(3, 2, 8)),
    one("SPACE_TO_DEPTH", options="SpaceToDepth", blockSize=2, shape=(4, 6, 3)),
    one("FULLY_CONNECTED", floats(5, 252), floats(5), options="FullyConnected"),
    one("FULLY_CONNECTED", floats(5, 4), floats(5), options="FullyConnected", keepNumDims=True),
    made(
        "DENSIFY",
        lambda g, x: g.op(
            "FULLY_CONNECTED",
            x,
            sparse(g, floats(3, 4) * np.float32([0, 0, 1, 1]), 2),
            None,
            options="FullyConnected",
        ),
        (4,),
    ),
    made("BATCH_MATMUL", lambda g, x: g.op("BATCH_MATMUL", x, x, options="BatchMatMul", adjY=True)),
    one("BATCH_MATMUL", floats(9, 2), options="BatchMatMul", adjX=True),
    made("LSTM", lambda g, x: lstm(g, x, 0), (6, 3)),
    made("clipped LSTM", lambda g, x: lstm(g, x, 10, bias=3), (40, 3)),
    made("dilated", dilated),
    # Shapes
    made("SHAPE", flattened_by_shape),
    one("RESHAPE", options="Reshape", newShape=[1, 63, -1]),
    one("SQUEEZE", options="Squeeze", squeezeDims=[2], shape=(3, 1, 2)),
    one("SQUEEZE", options="Squeeze", shape=(3, 1, 2)),
    one("EXPAND_DIMS", np.int32(-2), shape=(3, 2)),
    one("TRANSPOSE", [0, 3, 1, 2]),
    one("CONCATENATION", floats(1, 2, 9, 4), options="Concatenation", axis=-3),
    one("PACK", floats(1, 3, 2), options="Pack", valuesCount=2, axis=2, shape=(3, 2)),
    one("UNPACK", options="Unpack", num=4, axis=3, results=4),
    made(
        "SPLIT", lambda g, x: g.op("SPLIT", np.int32(2), x, options="Split", numSplits=3, results=3)
    ),
    one("SPLIT_V", [2, -1], np.int32(1), options="SplitV", numSplits=2, results=2),
    one("PAD", MARGINS),
    one("PADV2", MARGINS, np.float32(0.5)),
    *(one("MIRROR_PAD", MARGINS, options="MirrorPad", mode=mode) for mode in (0, 1)),
    one("SLICE", [0, 1, 2, 0], [-1, 3, -1, 2]),
    strided([0, -2, 1], [1, 0, 100], [1, -2, 3], endMask=2),
    strided([0, 0, -1], [0, 0, 0], [1, 1, 1], ellipsisMask=1, newAxisMask=2, shrinkAxisMask=4),
    one("REVERSE_V2", [2]),
    one("GATHER", [[0, 8], [2, 2]], options="Gather", axis=2, shape=(3, 9)),
    made(
        "EMBEDDING_LOOKUP",
        lambda g, x: g.op(
            "EMBEDDING_LOOKUP",
            g.op("RESHAPE", whole(g, g.op("ABS", x)), [1], like=INTEGERS),
            floats(9, 5),
        ),
        (1,),
    ),
    made(
        "ONE_HOT",
        lambda g, x: g.op(
            "ONE_HOT",
            whole(g, x),
            np.int32(5),
            np.float32(2),
            np.float32(-1),
            options="OneHot",
            axis=-1,
        ),
        (6,),
    ),
    one("TILE", [1, 2, 1, 3]),
    one("BROADCAST_TO", [1, 3, 4], shape=(3, 1)),
    made("FILL", lambda g, x: g.op("ADD", x, g.op("FILL", [1, 4], np.float32(3)))),
]


def written(build, shape, **keys):
    g = Graph()
    content = g.finish(build(g, g.input(shape, **keys)))
    Path("model.tflite").write_bytes(content)
    return content


@pytest.mark.parametrize(("build", "shape"), CASES)
def test_operator_matches_in_and_out(tool, tmp_path, build, shape):
    inputs = {"t0": floats(3, *shape)}
    expected = tflite_parity.run(written(build, shape), [inputs["t0"]])
    assert output_error(predict("model.tflite", inputs, tmp_path), expected) < 1e-5

    tool.run("export", "model.tflite", "--output", "ours.onnx")
    assert output_error(run_onnx("ours.onnx", inputs)[0], expected) < 1e-5


STEP = 1 / 64


def codes(kind="i1", zero=3, scale=STEP):
    return {"kind": kind, "scale": scale, "zero": zero}


def unsigned_product(g, x):
    """As the first quantised files have it: with one scale and a zero point for all weights."""
    weights = g.stored((floats(20, 252) * 100 + 120).astype("u1"), scale=0.001, zero=120)
    bias = g.stored((floats(20) * 1000).astype("i4"), scale=0.001 * STEP)
    like = codes("u1", 100)
    return g.op("FULLY_CONNECTED", x, weights, bias, options="FullyConnected", like=like)


def wide_convolution(g, x):
    weights, _ = g.coded(floats(8, 3, 3, 4) / 4)
    scales = np.float32(g.graph.tensors[weights].quantization.scale) * np.float32(STEP)
    bias = g.stored((floats(8) / scales).astype("i8"), scale=scales)
    return g.convolution(x, weights, bias, like=codes("i2", 0))


@pytest.mark.parametrize(
    ("build", "given"),
    [
        (
            lambda g, x: g.convolution(
                x, *g.coded(floats(8, 3, 3, 4), STEP), like=codes(zero=-100)
            ),
            codes(),
        ),
        (
            lambda g, x: g.convolution(
                x, *g.coded(floats(1, 3, 3, 8), STEP, 3), "DEPTHWISE_CONV_2D", like=codes()
            ),
            codes(),
        ),
        (
            lambda g, x: g.op(
                "FULLY_CONNECTED",
                x,
                *g.coded(floats(20, 252) / 9, STEP),
                options="FullyConnected",
                like=codes(),
            ),
            codes(),
        ),
        (unsigned_product, codes("u1", 128)),
        (wide_convolution, codes("i2", 0)),
        (
            lambda g, x: g.op(
                "ADD",
                x,
                g.stored(np.int8([1, -90, 7, 100]), scale=0.01, zero=5),
                options="Add",
                like=codes(zero=-9),
            ),
            codes(),
        ),
        (lambda g, x: g.pool("AVERAGE_POOL_2D", x, like=codes()), codes()),
        (lambda g, x: g.op("PAD", x, MARGINS, like=codes()), codes()),
        (lambda g, x: g.op("MEAN", x, [1, 2], options="Reducer", like=codes(zero=0)), codes()),
        (lambda g, x: g.op("QUANTIZE", x, like=codes("u1", 40)), {}),
        (lambda g, x: g.op("DEQUANTIZE", x), codes()),
    ],
)
def test_an_integer_operator_is_at_most_one_code_off(tool, tmp_path, build, given):
    """Each engine rounds a result once, to one of the two codes around it."""
    inputs = {"t0": 2.5 * floats(3, *IMAGE)}
    expected = tflite_parity.run(written(build, IMAGE, **given), [inputs["t0"]])
    tool.run("export", "model.tflite", "--output", "ours.onnx")
    for actual in (predict("model.tflite", inputs, tmp_path), run_onnx("ours.onnx", inputs)[0]):
        steps = np.abs(actual.ravel() - expected) / STEP
        assert np.abs(steps - steps.round()).max() < 1e-3 and steps.round().max() <= 1
    assert len(np.unique(expected)) > 4
