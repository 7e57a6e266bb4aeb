"""Reading samples and models, and writing models. Our time is the whole process on one thread,
with a core to spare, and a peer's is its call alone."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pretrained
import tokenizers
import torch
from harness import TOOL, figures, model_path
from language_models import smol
from onnx_parity import Peer, export
from PIL import Image

from races import Race, inference, once, tool, training

ONE_THREAD = ("--threads", 1)


def linear_model(name: str, inputs: str) -> list[object]:
    """With weights, for work in which the model is the least part."""
    Path(f"{name}.ini").write_text(
        "[model]\nloss = cross\nbatch_size = 64\n"
        f"[in]\ntype = input\ninput_shape = {inputs}\n[flat]\ntype = flatten\n"
        "[out]\ntype = fully_connected\nunit = 10\nactivation = softmax\n"
    )
    weights = f"{name}.safetensors"
    figures([TOOL, "export", f"{name}.ini", "--initial", "--output", weights, "--json"])
    return [f"{name}.ini", "--weights", weights, *ONE_THREAD]


def tables(random: np.random.Generator) -> Iterator[Race]:
    pd.set_option("mode.max_threads", 1)
    for kind, numbers, form in (
        ("decimals", random.normal(size=(100_000, 40)), "%.5f"),
        ("pixels", random.integers(256, size=(12_000, 784)), "%d"),
    ):
        frame = pd.DataFrame(numbers).add_prefix("x")
        frame["label"] = random.integers(10, size=len(frame))
        frame.to_csv(f"{kind}.csv", index=False, float_format=form)
        ours = tool("eval", *linear_model(kind, str(numbers.shape[1])), "--data", f"{kind}.csv")
        theirs = once(lambda kind=kind: pd.read_csv(f"{kind}.csv").to_numpy("f4"))  # type: ignore[misc]
        yield Race(f"eval, 34 MB CSV of {kind}", "tool", "pandas, reading", ours, theirs, 1.2)


def write_photos(random: np.random.Generator, count: int) -> list[Path]:
    paths = [Path(f"photos/{k % 10}/{k}.jpg") for k in range(count)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(random.integers(256, size=(60, 80, 3), dtype="u1"))
        coarse.resize((640, 480), Image.Resampling.BICUBIC).save(path, quality=85)
    return paths


def epoch(work: str, name: str, steps: int, *data: object) -> Race:
    step = training.ours(model_path(name))
    ours = tool("train", model_path(name), *data, *ONE_THREAD, "--save", "trained.safetensors")
    return Race(work, "tool", "its steps alone", ours, lambda: steps * step())


def samples(random: np.random.Generator) -> Iterator[Race]:
    for name, shape, dtype, steps in (
        ("lenet", (1, 28, 28), "u1", 2000),
        ("sensor", (24,), "f4", 15000),
        ("sensor", (24,), "f4", 50000),
    ):
        np.save("x.npy", random.integers(256, size=(32 * steps, *shape), dtype="u1").astype(dtype))
        np.save("y.npy", random.integers(4, size=32 * steps))
        size = Path("x.npy").stat().st_size // 10**6
        yield epoch(
            f"an epoch of `{name}` from {size} MB of `.npy`",
            name,
            steps,
            "--data",
            "x.npy",
            "--labels",
            "y.npy",
        )
    paths = write_photos(random, 480)
    yield epoch(
        "an epoch of `mobilenet_v2` from JPEGs",
        "mobilenet_v2",
        len(paths) // 16,
        "--data",
        "photos",
    )

    def pillow() -> None:
        for path in paths:
            with Image.open(path) as image:
                np.asarray(image.resize((224, 224), Image.Resampling.BILINEAR))

    ours = tool("eval", *linear_model("photos", "3:224:224"), "--data", "photos")
    yield Race("eval, 480 JPEGs", "tool", "Pillow, resizing", ours, once(pillow))


def texts(data: Path) -> Iterator[Race]:
    lines = list(pd.read_csv(data / "banking77/train.csv")["text"]) * 5
    Path("texts.jsonl").write_text("".join(json.dumps({"text": line}) + "\n" for line in lines))

    def theirs() -> None:
        tokenizer = tokenizers.Tokenizer.from_file(str(smol() / "tokenizer.json"))
        for line in lines:
            tokenizer.encode(line)

    ours = tool("tokenize", smol(), "--data", "texts.jsonl")
    yield Race("tokenize, 50,000 texts", "tool", "tokenizers", ours, once(theirs))


def models() -> Iterator[Race]:
    peer = pretrained.load("resnet18")
    path = pretrained.onnx_file("resnet18", "torchscript", peer)
    np.save("one.npy", peer.arrays()["image"][:1])
    ours = tool("predict", path, "--data", "one.npy", *ONE_THREAD)
    feed = {"image": np.load("one.npy")}
    theirs = once(lambda: inference.session_for(path).run(None, feed))
    yield Race("open ResNet-18 and predict once", "tool", inference.ORT, ours, theirs)
    ours = tool("export", path, "--output", "ours.onnx", *ONE_THREAD)
    torch.set_num_threads(1)
    one = Peer(peer.module, {"image": peer.inputs["image"][:1]})
    theirs = once(lambda: export(one, Path("theirs.onnx"), "torchscript"))
    yield Race("export ResNet-18 to ONNX", "tool", "PyTorch", ours, theirs)


def races(data: Path) -> Iterator[Race]:
    random = np.random.default_rng(0)
    yield from tables(random)
    yield from samples(random)
    yield from texts(data)
    yield from models()
