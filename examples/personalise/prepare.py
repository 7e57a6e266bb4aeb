"""Writes what the device needs into a folder: the model file, the backbone and the samples."""

import argparse
import gzip
import shutil
from pathlib import Path

import numpy as np
import timm
import torch
from numpy.typing import NDArray

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def export_backbone(path: Path) -> None:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    example = torch.zeros(2, 3, 224, 224)
    torch.onnx.export(model, (example,), path, dynamic_shapes=({0: "batch"},), verbose=False)


def read_idx(name: str, header_bytes: int) -> NDArray[np.uint8]:
    with gzip.open(FASHION_MNIST / name) as file:
        return np.frombuffer(file.read(), np.uint8, offset=header_bytes)


def write_samples(folder: Path, name: str, source: str, per_class: int) -> None:
    """The first images of each class."""
    images = read_idx(f"{source}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    labels = read_idx(f"{source}-labels-idx1-ubyte.gz", 8)
    chosen = np.sort(np.concatenate([np.flatnonzero(labels == k)[:per_class] for k in range(10)]))
    np.save(folder / f"{name}-images.npy", images[chosen])
    np.save(folder / f"{name}-labels.npy", labels[chosen].astype(np.int64))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--train-per-class", type=int, default=50)
    parser.add_argument("--test-per-class", type=int, default=1000, help="1000 is the whole set")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("model.ini"), folder)
    if not (folder / "resnet18.onnx").exists():
        export_backbone(folder / "resnet18.onnx")
    write_samples(folder, "train", "train", arguments.train_per_class)
    write_samples(folder, "test", "t10k", arguments.test_per_class)


if __name__ == "__main__":
    main()
