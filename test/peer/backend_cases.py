"""ONNX's own node tests, run through the tool. As a program, it prints what the ONNX page lists."""

import collections
import contextlib
import os
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))

from support import PROGRAM


def all_cases():
    from onnx.backend.test.case.node import collect_testcases

    np.random.seed(0)  # the cases draw from this generator
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


def as_array(value):
    """None for a sequence or an absent optional."""
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.ndarray | np.generic) else None


def with_stored_inputs(case):
    """The cases have no batch axis, so their inputs become stored tensors. A new input of one
    sample is then added to each result's shape, and to its elements in a row."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph = model.graph
    inputs, expected = case.data_sets[0]
    for port, value in zip(graph.input, inputs, strict=False):
        if (array := as_array(value)) is not None:
            graph.initializer.append(numpy_helper.from_array(array, port.name))
    graph.input.append(helper.make_tensor_value_info("zero", onnx.TensorProto.FLOAT, ["N", 1]))
    graph.initializer.append(numpy_helper.from_array(np.int64([1, -1]), "one row"))
    if not any(each.domain in ("", "ai.onnx") for each in model.opset_import):
        model.opset_import.append(helper.make_opsetid("", 18))
    results = [port.name for port in graph.output]
    del graph.output[:]
    wanted = []

    def show(name, values):
        if values.size == 0:
            return
        graph.node.extend(
            [
                helper.make_node("Cast", [name], [f"{name} cast"], to=onnx.TensorProto.FLOAT),
                helper.make_node("Reshape", [f"{name} cast", "one row"], [f"{name} row"]),
                helper.make_node("Add", [f"{name} row", "zero"], [f"{name} shown"]),
            ]
        )
        graph.output.append(helper.make_empty_tensor_value_info(f"{name} shown"))
        wanted.append(values.ravel())

    for name, value in zip(results, expected, strict=True):
        array = as_array(value)
        array = np.array([None]) if array is None else array
        graph.node.append(helper.make_node("Shape", [name], [f"{name} shape"]))
        show(f"{name} shape", np.array(array.shape))
        show(name, array)
    return model, wanted


def agrees(actual, wanted, case):
    """Within the case's own tolerance, or the spacing of a 16-bit type, which we compute wider."""
    if wanted.dtype.kind in "OUSc":
        return False
    spacing = {"float16": 2**-10, "bfloat16": 2**-7}.get(wanted.dtype.name, 0)
    exact = wanted.dtype.kind in "biu"
    with np.errstate(over="ignore"):
        wanted = wanted.astype("f4")
    rtol = 0 if exact else max(case.rtol, spacing)
    return np.allclose(actual, wanted, rtol, case.atol, equal_nan=True)


def second_opinions(model):
    """What ONNX Runtime makes of it, and ONNX's reference with 16-bit floats widened as we do."""
    zero = {"zero": np.zeros((1, 1), "f4")}
    with contextlib.suppress(Exception):  # it lacks the newest operator sets
        yield onnxruntime.InferenceSession(model.SerializeToString()).run(None, zero)
    narrow = (onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16)
    for tensor in model.graph.initializer:
        if tensor.data_type in narrow:
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor).astype("f4"), tensor.name)
            )
    for attribute in (each for node in model.graph.node for each in node.attribute):
        if attribute.name == "to" and attribute.i in narrow:
            attribute.i = onnx.TensorProto.FLOAT
    yield ReferenceEvaluator(model).run(None, zero)


def outcome(case):
    """Gives "right", "refused", "disputed" or "wrong", and the tool's message."""
    model, wanted = with_stored_inputs(case)
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, f"{folder}/m.onnx")
        np.save(f"{folder}/x.npy", np.zeros((1, 1), "f4"))
        command = [PROGRAM, "predict", "m.onnx", "--data", "x.npy", "--output", "y.npy"]
        done = subprocess.run(
            [*command, "--threads", "1"],
            cwd=folder,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            is_clean = done.returncode == 1 and "internal error" not in done.stderr
            return "refused" if is_clean else "wrong", done.stderr.strip()
        actual = np.load(f"{folder}/y.npy").ravel()
    ends = np.cumsum([part.size for part in wanted])
    if actual.size != ends[-1]:
        return "wrong", f"{actual.size} numbers, not {ends[-1]}"
    for mine, theirs in zip(np.split(actual, ends[:-1]), wanted, strict=True):
        if not agrees(mine, theirs, case):
            others = (np.concatenate([y.ravel() for y in each]) for each in second_opinions(model))
            is_shared = any(agrees(actual, other, case) for other in others)
            return "disputed" if is_shared else "wrong", f"{mine[:6]}, not {theirs[:6]}"
    return "right", ""


def operators_of(case):
    return {node.op_type for node in case.model.graph.node}


def outcomes():
    """Each case with its outcome and message."""
    cases = all_cases()
    with ThreadPoolExecutor(2) as pool:
        return [(case, *found) for case, found in zip(cases, pool.map(outcome, cases), strict=True)]


def coverage(results):
    """The operators with a right case of their own, each with its counts unless all are right."""
    counts = collections.defaultdict(collections.Counter)
    for case, verdict, _ in results:
        if len(case.model.graph.node) == 1:
            counts[case.model.graph.node[0].op_type][verdict] += 1
    return [
        f"`{name}`" + ("" if len(count) == 1 else f" ({count['right']}/{count.total()})")
        for name, count in sorted(counts.items())
        if count["right"]
    ]


def summary(results):
    count = collections.Counter(verdict for _, verdict, _ in results)
    totals = (
        f"Of the {len(results):,} node tests in ONNX {onnx.__version__}, {count['right']:,} are "
        f"right, {count['refused']:,} are refused, {count['disputed']} are disputed and "
        f"{count['wrong']} are wrong."
    )
    return [totals, " ".join(coverage(results))]


if __name__ == "__main__":
    found = outcomes()
    for each, result, message in found:
        if result != "right":
            print(result, each.name, message)
    print(*summary(found), sep="\n")
