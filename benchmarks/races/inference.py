"""One sample at a time on one thread, against the engines that are made for it."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import pretrained
import tflite_parity
import torch
import torch_peer
import torchvision
from harness import MODEL_CACHE, bench, model_path, steps_for
from huggingface_hub import hf_hub_download
from onnx_parity import Peer, calibrate, export
from torch import nn

from races import Clock, Race, repeated

ORT = "ONNX Runtime"
SECONDS = 0.3


def predictions(model: Path, *options: str) -> Clock:
    def run(steps: int) -> float:
        one = ("--predict", "--set", "model.batch_size=1")
        return float(bench(model, 1, steps, *one, *options)["step_ms"])

    steps = steps_for(run(3), SECONDS)
    return lambda: run(steps)


def session_for(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(str(path), options)


def onnx_runtime(path: Path, length: int = 0) -> Clock:
    session = session_for(path)
    random = np.random.default_rng(0)
    feed = {
        port.name: random.integers(2, size=(1, length))
        if length
        else random.random((1, *port.shape[1:]), np.float32)
        for port in session.get_inputs()
    }
    return repeated(lambda: session.run(None, feed), SECONDS)


def exported(name: str, make: Callable[[], nn.Module], shape: tuple[int, ...]) -> Path:
    path = MODEL_CACHE / f"{name}.{'x'.join(map(str, shape))}.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(0)
        module = calibrate(make(), lambda: [torch.randn(4, *shape)])
        export(Peer(module, {"x": torch.randn(2, *shape)}), path, "torchscript")
    return path


def twin_of(workload: str) -> Path:
    network = torch_peer.build_network(torch_peer.read_ini(model_path(workload)))
    return exported(f"{workload}.ini", network.eval, network.input_shape)


def block(channels: int, filters: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(channels, filters, size, stride, size // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(filters), nn.ReLU())


def classifier(width: int, *layers: nn.Module) -> nn.Module:
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 10))


def tiny() -> nn.Module:
    return classifier(16, block(1, 8, 3), nn.MaxPool2d(2), block(8, 16, 3), nn.MaxPool2d(2))


def plain() -> nn.Module:
    widths = [(3, 24), (24, 40), (40, 72), (72, 120)]
    return classifier(120, *(m for w in widths for m in (block(*w, 3), nn.MaxPool2d(2))))


def separable() -> nn.Module:
    pairs = (m for _ in range(4) for m in (block(64, 64, 3, groups=64), block(64, 64, 1)))
    return classifier(64, block(1, 64, 5, 2), *pairs)


SMALL: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "a plain CNN": (plain, (3, 56, 56)),
    "a separable CNN": (separable, (1, 49, 10)),
    "SqueezeNet": (torchvision.models.squeezenet1_1, (3, 128, 128)),
    "ShuffleNetV2": (torchvision.models.shufflenet_v2_x0_5, (3, 160, 160)),
    "MobileNetV3": (torchvision.models.mobilenet_v3_small, (3, 160, 160)),
    "MnasNet": (torchvision.models.mnasnet0_5, (3, 128, 128)),
    "EfficientNet-B0": (torchvision.models.efficientnet_b0, (3, 128, 128)),
    "RegNetY": (torchvision.models.regnet_y_400mf, (3, 96, 96)),
}


def onnx_race(work: str, path: Path, least: float, length: int = 0) -> Race:
    ours = predictions(path, *(["--length", str(length)] if length else []))
    return Race(f"predict, {work}", "tool", ORT, ours, onnx_runtime(path, length), least)


def large(_: Path) -> Iterator[Race]:
    yield onnx_race("a tiny CNN", exported("tiny", tiny, (1, 28, 28)), 1.1)
    for name, work in (("resnet18", "ResNet-18"), ("mobilenet_v2", "MobileNetV2")):
        yield onnx_race(work, pretrained.onnx_file(name, "torchscript", pretrained.load(name)), 1.1)
    for name in ("lenet", "resnet18", "mobilenet_v2"):
        ours = predictions(model_path(name))
        yield Race(f"predict, `{name}`", "tool", ORT, ours, onnx_runtime(twin_of(name)), 1.1)
    for file, work, least in (("model", "MiniLM", 1.1), ("model_quantized", "8-bit MiniLM", 1.0)):
        path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}.onnx"))
        for length in (8, 128):
            yield onnx_race(f"{work}, {length} tokens", path, least, length)


def small(_: Path) -> Iterator[Race]:
    for work, (make, shape) in SMALL.items():
        yield onnx_race(work, exported(make.__name__, make, shape), 1.0)


def litert(data: Path) -> Iterator[Race]:
    for name, work, least in (
        ("vww_96_int8", "8-bit MobileNet", 1.0),
        ("kws_ref_model", "8-bit keyword spotter", 1.0),
        ("str_ww_ref_model", "8-bit wake word", None),
        ("pretrainedResnet_quant", "8-bit ResNet-8", None),
        ("ad01_int8", "8-bit autoencoder", None),
        ("vww_96_float", "float MobileNet", None),
        ("pretrainedResnet", "float ResNet-8", None),
    ):
        path = data / f"mlperf-tiny/{name}.tflite"
        runtime = tflite_parity.load(path.read_bytes(), delegated=True)
        theirs = repeated(runtime.invoke, SECONDS)
        yield Race(f"predict, {work}", "tool", "LiteRT", predictions(path), theirs, least)
