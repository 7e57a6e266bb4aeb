"""How far the tool is from ONNX Runtime and PyTorch on one ONNX file."""

import copy
import itertools
import subprocess
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import ties
import torch
from harness import TOOL
from numpy.typing import NDArray
from safetensors.numpy import load_file
from torch import Tensor, nn

EXPORTERS = ("torchscript", "dynamo")
# One SGD step at this rate leaves little but the gradient in a weight, so none of its digits
# are lost when the old value is taken away.
RATE = 2.0**30

Array = NDArray[Any]


@dataclass
class Peer:
    """A PyTorch model in eval mode, and a batch for it by input name."""

    module: nn.Module
    inputs: dict[str, Tensor]

    def arrays(self) -> dict[str, Array]:
        return {name: x.numpy() for name, x in self.inputs.items()}


def calibrate(module: nn.Module, draw_batch: Callable[[], Iterable[Tensor]]) -> nn.Module:
    """Gives a fresh model statistics and biases, without which its outputs are all but zero."""
    with torch.no_grad():
        for parameter in module.parameters():
            if parameter.dim() == 1 or not parameter.any():
                parameter.add_(0.05 * torch.randn_like(parameter))
        module.eval()
        for layer in module.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.train().momentum = 1.0
        module(*draw_batch())
    return module.eval()


def export(
    peer: Peer, path: Path, exporter: str, opset: int | None = None, fixed_batch: int = 0
) -> Path:
    """Unless the batch is fixed it is symbolic, and so is the length of integer inputs."""
    axes = {
        name: {0: "batch"} if x.is_floating_point() else {0: "batch", 1: "sequence"}
        for name, x in peer.inputs.items()
    }
    options: dict[str, Any] = {"dynamo": exporter == "dynamo", "opset_version": opset}
    if not fixed_batch and exporter == "dynamo":
        options["dynamic_shapes"] = tuple(axes.values())
    elif not fixed_batch:
        options["dynamic_axes"] = axes
    batch = tuple(x[: fixed_batch or None] for x in peer.inputs.values())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            peer.module, batch, path, input_names=list(peer.inputs), verbose=False, **options
        )
    return path


def run_tool(*arguments: object) -> None:
    words = [str(word) for word in (TOOL, *arguments)]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(result.stderr)


def data_options(inputs: Mapping[str, Array], folder: Path) -> list[object]:
    options: list[object] = []
    for name, x in inputs.items():
        np.save(folder / f"{name}.npy", x)
        options += ["--data", folder / f"{name}.npy"]
    return options


def predict(model: Path, inputs: Mapping[str, Array], folder: Path, *options: object) -> Array:
    output = folder / "outputs.npy"
    run_tool("predict", model, *data_options(inputs, folder), "--output", output, *options)
    return np.asarray(np.load(output))


def run_onnx(model: Path, inputs: Mapping[str, Array]) -> list[Array]:
    """With basic optimisations only, since later ones round activations to 8 bits for
    quantised matrices."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return list(onnxruntime.InferenceSession(str(model), options).run(None, dict(inputs)))


def output_error(actual: Array, expected: Array) -> float:
    """The largest difference, as a share of the largest output."""
    if actual.size != expected.size:
        raise ValueError(f"the outputs are {actual.shape}, not {expected.shape}")
    wanted = expected.astype("f8").ravel()
    return float(np.abs(actual.ravel() - wanted).max() / np.abs(wanted).max())


def our_gradients(
    model: Path, peer: Peer, target: Array, folder: Path
) -> list[tuple[Array, Array]]:
    """Each weight with the gradient of the mean squared error."""
    ini = folder / "gradients.ini"
    ini.write_text(
        f"[model]\nloss = mse\nbatch_size = {len(target)}\n"
        f"[optimizer]\ntype = sgd\nlearning_rate = {RATE}\n"
        f"[net]\nbackbone = {model.resolve()}\ntrainable = true\n"
    )
    before, after = folder / "before.safetensors", folder / "after.safetensors"
    np.save(folder / "target.npy", target)
    run_tool("export", ini, "--output", before)
    samples = [*data_options(peer.arrays(), folder), "--labels", folder / "target.npy"]
    run_tool("train", ini, *samples, "--save", after)
    trained = load_file(after)
    return [(w, (w.astype("f8") - trained[name]) / RATE) for name, w in load_file(before).items()]


def as_exported(module: nn.Module) -> nn.Module:
    """A copy with each batch norm inside the convolution before it, and with no embedding row
    that is kept from training, which ONNX cannot express."""
    folded = copy.deepcopy(module)
    for parent in list(folded.modules()):
        if isinstance(parent, nn.Embedding):
            parent.padding_idx = None
        for (first, conv), (second, norm) in itertools.pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, first, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, second, nn.Identity())
    return folded


def adopt(parameter: nn.Parameter, ours: list[tuple[Array, Array]]) -> Array:
    """Gives a parameter the numbers of the nearest of our weights, and returns our gradient.
    Exporters rename and transpose weights, so only their values identify them."""
    value = parameter.detach().numpy()
    candidates = [(w, g) for w, g in ours if w.shape == value.shape]
    candidates += [(w.T, g.T) for w, g in ours if w.ndim == 2 and w.T.shape == value.shape]
    weight, gradient = min(candidates, key=lambda pair: np.abs(pair[0] - value).max())
    np.testing.assert_allclose(weight, value, atol=1e-4 * np.abs(value).max())
    parameter.data = torch.tensor(weight).contiguous()
    return gradient


def compare_gradients(
    model: Path, peer: Peer, folder: Path
) -> tuple[ties.Comparison, ties.Comparison]:
    """Our gradient and float32 PyTorch's, each against float64 PyTorch's."""
    with torch.no_grad():
        shape = peer.module(*peer.inputs.values()).shape
    target = np.random.default_rng(0).normal(size=shape).astype("f4")
    ours = our_gradients(model, peer, target, folder)
    module = as_exported(peer.module).requires_grad_()
    gradient = {name: torch.tensor(adopt(p, ours)) for name, p in module.named_parameters()}

    def loss_of(twin: nn.Module, dtype: torch.dtype) -> Tensor:
        inputs = [x.to(dtype) if x.is_floating_point() else x for x in peer.inputs.values()]
        return nn.functional.mse_loss(twin(*inputs), torch.tensor(target, dtype=dtype))

    return ties.compare(module, loss_of, gradient)


def gradient_errors(model: Path, peer: Peer, folder: Path) -> tuple[float, float]:
    """The relative L2 errors of our gradient and of float32 PyTorch's."""
    ours, theirs = compare_gradients(model, peer, folder)
    return ours.error(), theirs.error()
