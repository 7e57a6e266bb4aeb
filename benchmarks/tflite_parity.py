"""How far the tool is from LiteRT on one TFLite file, and how far it may be."""

from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import interpreter
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

Array = NDArray[Any]

FLOAT_LIMIT = 1e-4
CODES = {
    schema.TensorType.INT8: "i1",
    schema.TensorType.UINT8: "u1",
    schema.TensorType.INT16: "i2",
    schema.TensorType.INT32: "i4",
    schema.TensorType.INT64: "i8",
}


def load(content: bytes, delegated: bool = False) -> Any:
    """With LiteRT's own kernels, or with XNNPACK's, which it uses by default."""
    kinds = interpreter.OpResolverType
    kernels = kinds.AUTO if delegated else kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    runtime = interpreter.Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    runtime.allocate_tensors()
    return runtime


def run(content: bytes, inputs: list[Array], delegated: bool = False) -> Array:
    """Each output for all samples, end to end. Inputs and outputs are real numbers."""
    runtime = load(content, delegated)
    rows = []
    for sample in zip(*inputs, strict=True):
        runtime.reset_all_variables()
        for port, x in zip(runtime.get_input_details(), sample, strict=True):
            scale, zero = port["quantization"]
            given = x
            if scale:
                limits = np.iinfo(port["dtype"])
                given = np.clip(np.round(x / np.float32(scale)) + zero, limits.min, limits.max)
            runtime.set_tensor(port["index"], given[None].astype(port["dtype"]))
        runtime.invoke()
        row = []
        for port in runtime.get_output_details():
            scale, zero = port["quantization"]
            row.append(
                (runtime.get_tensor(port["index"]).ravel().astype("f8") - zero) * (scale or 1)
            )
        rows.append(row)
    return np.concatenate([part for output in zip(*rows, strict=True) for part in output])


def serialized(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def unrounded(content: bytes) -> bytes | None:
    """The same network and weights in float32, which rounds nothing. None if it has no codes."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[0]
    coded = [
        tensor
        for tensor in graph.tensors
        if tensor.type in CODES and tensor.quantization and tensor.quantization.scale is not None
    ]
    for tensor in coded:
        data, numbers = model.buffers[tensor.buffer].data, tensor.quantization
        if data is not None and len(data):
            along = [1] * len(tensor.shape)
            if along:
                along[numbers.quantizedDimension if len(along) > 1 else 0] = -1
            codes = np.frombuffer(bytes(data), CODES[tensor.type]).reshape(tensor.shape)
            reals = (codes - np.reshape(numbers.zeroPoint, along)) * np.reshape(
                numbers.scale, along
            )
            model.buffers.append(schema.BufferT())
            model.buffers[-1].data = np.frombuffer(reals.astype("f4").tobytes(), "u1")
            tensor.buffer = len(model.buffers) - 1
        tensor.type, tensor.quantization = schema.TensorType.FLOAT32, None
    for code in model.operatorCodes:
        builtin = schema.BuiltinOperator
        if max(code.builtinCode, code.deprecatedBuiltinCode) in (
            builtin.QUANTIZE,
            builtin.DEQUANTIZE,
        ):
            code.builtinCode = code.deprecatedBuiltinCode = builtin.CAST
            code.version = 1
    for operator in graph.operators:
        if hasattr(operator.builtinOptions, "quantizedBiasType"):
            operator.builtinOptions.quantizedBiasType = schema.TensorType.FLOAT32
    return serialized(model) if coded else None


def allowance(content: bytes, inputs: list[Array], expected: Array) -> float:
    """The largest error that a right engine may have. For a quantised file, that is twice what
    rounding costs LiteRT itself, since each of two engines may be that far off to its own side.
    For floats it is 1e-4, or twice what LiteRT's two sets of kernels differ by if that is more."""
    twin = unrounded(content)
    others = [run(twin, inputs)] if twin else [run(content, inputs, way) for way in (False, True)]
    noise = 2 * max(np.abs(other - expected).max() for other in others)
    return float(max(noise, FLOAT_LIMIT * np.abs(expected).max()))


def random_inputs(path: Path, count: int, seed: int = 0) -> list[Array]:
    """Normal, with a deviation of 1 or of 8 codes."""
    random = np.random.default_rng(seed)
    return [
        (
            random.normal(size=(count, *port["shape"][1:])) * (8 * port["quantization"][0] or 1)
        ).astype("f4")
        for port in load(path.read_bytes()).get_input_details()
    ]
