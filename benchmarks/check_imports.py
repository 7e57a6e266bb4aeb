"""Runs files as others ship them beside their own runtimes, and trains new heads on some: the MLPerf
Tiny and MediaPipe models in TFLite, and DINOv2-small and a quantised MiniLM in ONNX."""

import argparse
import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx_parity as parity
import tflite_parity
import torch
from harness import MODEL_CACHE, TOOL, print_header, print_row
from PIL import Image, ImageOps

MEDIAPIPE = "mediapipe-0.10.21"
SAMPLES = 32
# Where a new head goes.
CUTS = {"vww_96_int8": "cut = flatten", "hand_landmark_lite": "cut = global_average_pooling2d"}
ACCURACY = 0.9


def mediapipe_models() -> list[Path]:
    folder = MODEL_CACHE / MEDIAPIPE
    if not folder.exists():
        with tempfile.TemporaryDirectory() as place:
            wanted = ["--python-version=3.12", "--only-binary=:all:", MEDIAPIPE.replace("-", "==")]
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
            subprocess.run([*pip, "--dest", place, *wanted], check=True)
            with zipfile.ZipFile(next(Path(place).glob("*.whl"))) as wheel:
                wheel.extractall(folder, [x for x in wheel.namelist() if x.endswith(".tflite")])
    return sorted(folder.rglob("*.tflite"), key=lambda path: path.name)


def crops(name: str, size: tuple[int, int], count: int) -> parity.Array:
    """Of a portrait or a landscape that Python packages ship, as H:W:3 from 0 to 1."""
    from matplotlib import cbook
    from sklearn import datasets

    if name == "person":
        photo = Image.open(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))).convert(
            "RGB"
        )
    else:
        photo = Image.fromarray(datasets.load_sample_image("china.jpg"))
    margins = np.random.default_rng(0).integers(0, min(photo.size) // 6, (count, 4))
    cut = [ImageOps.crop(photo, tuple(each.tolist())).resize(size[::-1]) for each in margins]
    return np.asarray(np.array(cut) / 255, "f4")


def head_accuracy(keys: str, inputs: dict[str, parity.Array], folder: Path) -> float:
    """The first half of the samples is one class. A quarter of each is held out."""
    count = len(next(iter(inputs.values())))
    (folder / "head.ini").write_text(
        "[model]\nloss = cross\nepochs = 30\nbatch_size = 8\n[optimizer]\ntype = adam\n"
        f"learning_rate = 0.01\n[net]\n{keys}\n"
        "[head]\ntype = fully_connected\nunit = 2\nactivation = softmax\n"
    )
    weights = folder / "head.safetensors"

    def samples(chosen: parity.Array) -> list[object]:
        np.save(folder / "labels.npy", (np.arange(count) >= count // 2)[chosen].astype("i8"))
        data = parity.data_options({name: x[chosen] for name, x in inputs.items()}, folder)
        return [folder / "head.ini", *data, "--labels", folder / "labels.npy"]

    parity.run_tool("train", *samples(np.arange(count) % 4 != 0), "--save-delta", weights)
    words = [TOOL, "eval", *samples(np.arange(count) % 4 == 0), "--delta", weights, "--json"]
    return float(json.loads(subprocess.check_output(list(map(str, words))))["accuracy"])


def two_kinds(size: tuple[int, int]) -> parity.Array:
    return np.concatenate([crops(name, size, SAMPLES // 2) for name in ("person", "landscape")])


def report(name: str, error: float, limit: float, accuracy: float | None) -> bool:
    holds = error <= limit and (accuracy is None or accuracy >= ACCURACY)
    learnt = "" if accuracy is None else f"{accuracy:.0%}"
    print_row(name, f"{error:.1e}", f"{limit:.1e}", learnt, "ok" if holds else "FAILED")
    return holds


def check_tflite(path: Path, folder: Path) -> bool:
    content = path.read_bytes()
    try:
        (x,) = tflite_parity.random_inputs(path, SAMPLES)
    except RuntimeError:  # LiteRT lacks MediaPipe's own operators too
        refusal = subprocess.run([TOOL, "check", path], capture_output=True, text=True, check=False)
        holds = refusal.returncode == 1 and "custom operator" in refusal.stderr
        print_row(path.stem, "custom operators", "", "", "refused" if holds else "FAILED")
        return holds
    if x.ndim == 4 and x.shape[3] == 3:
        x = crops("person", x.shape[1:3], SAMPLES) * (255 if "Resnet" in path.stem else 1)
    expected = tflite_parity.run(content, [x], delegated=True)
    error = parity.output_error(parity.predict(path, {"x": x}, folder), expected)
    limit = tflite_parity.allowance(content, [x], expected) / np.abs(expected).max()
    accuracy = None
    if path.stem in CUTS:
        keys = f"backbone = {path.resolve()}\n{CUTS[path.stem]}"
        accuracy = head_accuracy(keys, {"x": two_kinds(x.shape[1:3])}, folder)
    return report(path.stem, error, limit, accuracy)


def check_dinov2(folder: Path) -> Iterator[bool]:
    import transformers

    class Tokens(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.net = transformers.AutoModel.from_pretrained("facebook/dinov2-small")

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            states: torch.Tensor = self.net(x)[0]
            return states

    x = np.ascontiguousarray((two_kinds((224, 224)).transpose(0, 3, 1, 2) - 0.45) / 0.225)
    peer = parity.Peer(Tokens().eval(), {"x": torch.tensor(x[:2])})
    for exporter in parity.EXPORTERS:
        path = MODEL_CACHE / f"dinov2.{exporter}.onnx"
        if not path.exists():
            parity.export(peer, path, exporter)
        (expected,) = parity.run_onnx(path, peer.arrays())
        error = parity.output_error(parity.predict(path, peer.arrays(), folder), expected)
        accuracy = head_accuracy(f"backbone = {path}\npool = first", {"x": x}, folder)
        yield report(f"DINOv2-small, {exporter}", error, tflite_parity.FLOAT_LIMIT, accuracy)


def check_minilm(folder: Path) -> bool:
    import transformers
    from huggingface_hub import hf_hub_download

    repository = "Xenova/all-MiniLM-L6-v2"
    plain, path = (
        Path(hf_hub_download(repository, f"onnx/model{kind}.onnx")) for kind in ("", "_quantized")
    )
    texts = [
        f"{start} {thing}"
        for things in (
            "an apple,some bread,the soup,rice and beans",
            "a bus,the train,my bicycle,a ferry to the island",
        )
        for thing in things.split(",")
        for start in (
            "I like",
            "Where do I find",
            "She paid for",
            "We waited all day for",
            "Here is",
        )
    ]
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    encoded = tokenizer(texts, padding=True, return_tensors="np", return_token_type_ids=True)
    inputs = {name: encoded[name] for name in ("input_ids", "attention_mask", "token_type_ids")}
    tokens = inputs["attention_mask"][..., None]  # what comes out at the padding means nothing
    expected, unrounded = (parity.run_onnx(each, inputs)[0] * tokens for each in (path, plain))
    limit = 2 * parity.output_error(unrounded, expected)
    error = parity.output_error(parity.predict(path, inputs, folder) * tokens, expected)
    return report(
        "MiniLM, quantised",
        error,
        limit,
        head_accuracy(f"backbone = {path}\npool = mean", inputs, folder),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="MLPerf Tiny's, or other .tflite files")
    files = parser.parse_args().files + mediapipe_models()
    print_header("model", "error", "allowed", "a new head", "")
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        results = [check_tflite(path, folder) for path in files]
        results += [*check_dinov2(folder), check_minilm(folder)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
