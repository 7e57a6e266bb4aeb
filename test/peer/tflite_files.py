"""Small TFLite files, written through the schema's own classes. As a program, it writes the ones
in test/data/tflite."""

import sys
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "benchmarks"))

from tflite_parity import load, serialized

RANDOM = np.random.default_rng(0)
TYPES = {"f4": 0, "f2": 1, "i4": 2, "u1": 3, "i8": 4, "b1": 6, "i2": 7, "i1": 9}
SAME, VALID, RELU, RELU6, TANH = 0, 1, 1, 3, 4


def floats(*shape, low=-1.0):
    return RANDOM.uniform(low, 1, shape).astype("f4")


class Graph:
    """A tensor is its number. An operand may also be None, an array, or a list of integers."""

    def __init__(self):
        self.model = schema.ModelT()
        self.model.version, self.model.buffers = 3, [schema.BufferT()]
        self.graph = schema.SubGraphT()
        self.model.subgraphs, self.model.operatorCodes = [self.graph], []
        self.graph.tensors, self.graph.operators, self.graph.inputs = [], [], []

    def tensor(self, shape=(), kind="f4", scale=None, zero=0, axis=0, name=None):
        tensor = schema.TensorT()
        tensor.name = name or f"t{len(self.graph.tensors)}"
        tensor.shape, tensor.type = list(shape), TYPES[kind]
        if scale is not None:
            numbers = tensor.quantization = schema.QuantizationParametersT()
            numbers.scale = np.ravel(scale).tolist()
            numbers.zeroPoint, numbers.quantizedDimension = [zero] * np.size(scale), axis
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, shape, **keys):
        self.graph.inputs.append(self.tensor((1, *shape), **keys))
        return self.graph.inputs[-1]

    def stored(self, array, **keys):
        number = self.tensor(array.shape, array.dtype.str[1:], **keys)
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(array.tobytes(), "u1")
        self.graph.tensors[number].buffer = len(self.model.buffers) - 1
        return number

    def variable(self, *shape):
        number = self.tensor(shape)
        self.graph.tensors[number].isVariable = True
        return number

    def number_of(self, operand):
        if operand is None or type(operand) is int:
            return -1 if operand is None else operand
        return self.stored(np.asarray(operand, "i4" if isinstance(operand, list) else None))

    def op(self, builtin, *operands, options=None, results=1, like=None, **fields):
        """`like` has the keys of each result. Their shapes are then what the runtime makes them."""
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, builtin)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = 2 if builtin == "BROADCAST_TO" else 1  # which has no first one
        operator = schema.OperatorT()
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs = [self.number_of(operand) for operand in operands]
        operator.outputs = [self.tensor(**(like or {})) for _ in range(results)]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")()
            for name, value in fields.items():
                assert hasattr(operator.builtinOptions, name), name
                setattr(operator.builtinOptions, name, value)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        runtime = load(self.finish(*operator.outputs))
        for port in runtime.get_input_details():
            runtime.set_tensor(port["index"], np.zeros(port["shape"], port["dtype"]))
        runtime.invoke()
        for port in runtime.get_output_details():
            self.graph.tensors[port["index"]].shape = port["shape"].tolist()
        return operator.outputs[-1]

    def finish(self, *outputs):
        self.graph.outputs = list(outputs)
        return serialized(self.model)

    def convolution(self, x, weights, bias, builtin="CONV_2D", strides=(1, 1), **fields):
        options = "Conv2D" if builtin == "CONV_2D" else "DepthwiseConv2D"
        fields |= {"strideH": strides[0], "strideW": strides[1]}
        return self.op(builtin, x, weights, bias, options=options, **fields)

    def pool(self, builtin, x, size=(3, 2), strides=(2, 2), **fields):
        fields |= {"filterHeight": size[0], "filterWidth": size[1]}
        fields |= {"strideH": strides[0], "strideW": strides[1]}
        return self.op(builtin, x, options="Pool2D", **fields)

    def coded(self, weights, input_scale=None, axis=0, name="layer"):
        """Bytes with a scale for each output, and a bias that suits them."""
        others = tuple(k for k in range(weights.ndim) if k != axis)
        scales = np.abs(weights).max(others, keepdims=True) / 127
        codes = np.round(weights / scales).astype("i1")
        matrix = self.stored(codes, scale=scales, axis=axis, name=f"{name}/weights")
        bias = floats(scales.size) / 4
        if input_scale is None:
            return matrix, self.stored(bias, name=f"{name}/bias")
        steps = scales.ravel() * input_scale
        codes = np.round(bias / steps).astype("i4")
        return matrix, self.stored(codes, scale=steps, name=f"{name}/bias")


def classifier(form):
    """Of 8:6:3 images, in "float32", "float16", "dynamic" or "int8"."""
    g, is_full = Graph(), form == "int8"

    def result(name, scale, zero=-128):
        return {"name": name} | ({"kind": "i1", "scale": scale, "zero": zero} if is_full else {})

    def layer(name, weights, scale):
        if form in ("dynamic", "int8"):
            return g.coded(weights, scale if is_full else None, name=name)
        both = []
        for part, array in (("weights", weights), ("bias", floats(len(weights)) / 4)):
            both.append(g.stored(array.astype(form), name=f"{name}/{part}"))
            if form == "float16":
                both[-1] = g.op("DEQUANTIZE", both[-1])
        return both

    x = g.input((8, 6, 3), **result("image", 1 / 255))
    x = g.convolution(
        x,
        *layer("conv", floats(16, 3, 3, 3) / 3, 1 / 255),
        fusedActivationFunction=RELU,
        like=result("conv/Relu;conv/BiasAdd;dense/MatMul", 0.01),
    )
    x = g.pool("MAX_POOL_2D", x, (4, 3), (4, 3), like=result("pool/MaxPool", 0.01))
    weights = layer("dense", floats(4, 64) / 4, 0.01)
    like = result("dense/BiasAdd", 0.03, 0)
    x = g.op("FULLY_CONNECTED", x, *weights, options="FullyConnected", like=like)
    return g.finish(g.op("SOFTMAX", x, options="Softmax", beta=1, like=result("chances", 1 / 256)))


def smooth():
    """tanh(x w) for 2:3:4 samples."""
    g = Graph()
    x = g.input((2, 3, 4))
    x = g.op("FULLY_CONNECTED", x, floats(5, 4), None, options="FullyConnected", keepNumDims=True)
    return g.finish(g.op("TANH", x))


def sparse(g, dense, block):
    """A matrix with its rows whole, and its blocks of columns compressed."""
    blocks = dense.reshape(len(dense), -1, block)
    kept = blocks.any(2)
    number = g.stored(blocks[kept])
    tensor = g.graph.tensors[number]
    tensor.shape, tensor.sparsity = list(dense.shape), schema.SparsityParametersT()
    rows, columns, inside = (schema.DimensionMetadataT() for _ in range(3))
    rows.denseSize, inside.denseSize, columns.format = len(dense), block, 1
    columns.arraySegmentsType, columns.arraySegments = 1, schema.Int32VectorT()
    columns.arraySegments.values = [0, *kept.sum(1).cumsum().tolist()]
    columns.arrayIndicesType, columns.arrayIndices = 3, schema.Uint8VectorT()
    columns.arrayIndices.values = kept.nonzero()[1].tolist()
    tensor.sparsity.traversalOrder, tensor.sparsity.blockMap = [0, 1, 2], [1]
    tensor.sparsity.dimMetadata = [rows, columns, inside]
    return g.op("DENSIFY", number)


def assorted():
    """For the fuzzer: a sparse weight, and operators that compute with shapes."""
    g = Graph()
    x = g.input((4, 4, 2))
    x = g.op("RESIZE_BILINEAR", g.op("PAD", x, [[0, 0], [1, 0], [0, 1], [0, 0]]), [4, 2])
    x = g.op("STRIDED_SLICE", x, [0, 3], [1, 0], [1, -2], options="StridedSlice", endMask=2)
    x = g.op("RESHAPE", x, [1, 8])
    weights = sparse(g, floats(3, 8) * np.float32([1, 1, 0, 0, 1, 0, 0, 0]), 2)
    return g.finish(g.op("FULLY_CONNECTED", x, weights, None, options="FullyConnected"))


if __name__ == "__main__":
    files = {"smooth": smooth(), "assorted": assorted(), "classifier": classifier("int8")}
    for name, content in files.items():
        (ROOT / f"test/data/tflite/{name}.tflite").write_bytes(content)
