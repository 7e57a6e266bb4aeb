#!/usr/bin/python3
"""Writes small valid files for the fuzzers to start from, into FOLDER/NAME/."""

import gzip
import io
import struct
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def files(pattern):
    return [path.read_bytes() for path in sorted(ROOT.glob(pattern))]


def safetensors(header, data):
    return struct.pack("<Q", len(header)) + header + data


IDX = struct.pack(">3I", 0x802, 3, 2) + bytes(range(6))
GRID = np.arange(12).reshape(2, 3, 2)
TABLE = 'Title\n\n,a,b,label\n0,1.5,-2e3,cat\n1,"1,234",true,"d""og"\n'

SEEDS = {
    "idx": [IDX, gzip.compress(IDX), struct.pack(">2I2d", 0xE01, 2, 0.5, -1)],
    "npy": [npy(GRID.astype(kind, order)) for kind in ["<f2", ">f8", "u1"] for order in "CF"]
    + [npy(np.array(["cat", "dög"])), npy(np.array([b"a", b"bc"]))],
    "table": [TABLE.encode(), TABLE.encode("utf-16"), b"a;b;c\r\n1,5;1.234,5;0\r\n", b"1\t2\t1\t0"],
    "safetensors": files("test/data/version1/*.safetensors")
    + [safetensors(b'{"a":{"dtype":"F16","shape":[1,2],"data_offsets":[0,4]}}', bytes(4))],
    "ini": files("examples/*/*.ini") + files("test/data/**/*.ini"),
    "bin": [bytes(44), bytes(44) + b"adam" + bytes(96)],
    "onnx": files("test/data/**/*.onnx"),
}

for name, seeds in SEEDS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)
