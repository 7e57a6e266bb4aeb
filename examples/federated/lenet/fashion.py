"""Fashion-MNIST, and each client's share of it."""

import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import nntrainer

CLIENTS = 3
FOLDER = Path("/usr/share/datasets/fashion-mnist")

Samples = tuple[NDArray[np.uint8], NDArray[np.uint8]]


def _read(name: str, header_bytes: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress((FOLDER / name).read_bytes()), np.uint8, -1, header_bytes)


def _load(part: str, client: int | None = None) -> Samples:
    images = _read(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28)
    labels = _read(f"{part}-labels-idx1-ubyte.gz", 8)
    chosen = slice(None) if client is None else owners(labels) == client
    return images[chosen], labels[chosen]


def owners(labels: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Client k gets 90% of each class that is k modulo 3, and the other two get 5% each."""
    owner = np.empty(len(labels), np.int64)
    random = np.random.default_rng(0)
    for label in range(10):
        members = random.permutation(np.flatnonzero(labels == label))
        shares = np.split(members, [len(members) * 90 // 100, len(members) * 95 // 100])
        for offset, share in enumerate(shares):
            owner[share] = (label + offset) % CLIENTS
    return owner


def training_samples(client: int) -> Samples:
    return _load("train", client)


def test_samples() -> Samples:
    return _load("t10k")


def lenet(path: str | Path) -> nntrainer.Model:
    # The processes share the machine's cores.
    return nntrainer.Model(path, {"threads": 1})
