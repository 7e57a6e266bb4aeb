"""Truncated, corrupted and absurd files get a clear error within 1 GiB of address space."""

import gzip
import io
import json
import os
import resource
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import read_safetensors, write_model, write_safetensors

pytestmark = pytest.mark.capped
CAPPED = {"limits": {resource.RLIMIT_AS: 1 << 30}, "timeout": 60}
PIXELS = np.random.default_rng(0).integers(0, 256, (40, 8, 8), "u1")
IDX = struct.pack(">4I", 0x803, 40, 8, 8) + PIXELS.tobytes()


def saved(save):
    stream = io.BytesIO()
    save(stream)
    return stream.getvalue()


NPY = saved(lambda stream: np.save(stream, PIXELS))
PNG = saved(lambda stream: Image.fromarray(PIXELS.reshape(40, 64)).save(stream, "PNG"))
JPEG = saved(lambda stream: Image.fromarray(PIXELS.reshape(40, 64)).save(stream, "JPEG"))


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def npy(header):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + bytes(64)


def shaped_npy(shape, descr="<f4"):
    return npy(f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}")


def huge_png():
    chunk = b"IHDR" + struct.pack(">II", 60000, 60000) + PNG[24:29]
    return PNG[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + PNG[33:]


def huge_jpeg():
    at = JPEG.index(b"\xff\xc0") + 5
    return JPEG[:at] + struct.pack(">HH", 60000, 60000) + JPEG[at + 4 :]


def framed(header):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(12)


def entry(shape, offsets):
    return {"dtype": "F32", "shape": shape, "data_offsets": offsets}


SAMPLES = {
    "empty.dat": (b"", "empty"),
    "cut.dat": (bytes(67 * 4 * 3 - 1), "not a whole number"),
    "cut.idx": (IDX[:-1], "cut short"),
    "header.idx": (IDX[:6], "cut short"),
    "long.idx": (IDX + b"x", "too long"),
    "magic.idx": (b"\1" + IDX[1:], "not an IDX file"),
    "huge.idx": (struct.pack(">4I", 0x803, *[2**32 - 1] * 3), "elements"),
    "many.idx": (struct.pack(">4I", 0x803, 2**31, 8, 8), "cut short"),
    "other.idx": (struct.pack(">4I", 0x803, 40, 4, 16) + IDX[16:], "4:16"),
    "cut.gz": (gzip.compress(IDX)[:-3], "cut short"),
    "flipped.gz": (flipped(gzip.compress(IDX), 1000), "damaged"),
    "many.gz": (gzip.compress(struct.pack(">4I", 0x803, 2**31, 8, 8)), "cannot be packed"),
    "bomb.gz": (gzip.compress(IDX) + gzip.compress(bytes(1 << 20)) * 2048, "too long"),
    "cut.npy": (NPY[:-1], "cut short"),
    "text.npy": (b"1,2,3,4,5,6,7,8", "not a .npy file"),
    "many.npy": (shaped_npy((10**9, 8, 8)), "cut short"),
    "huge.npy": (shaped_npy((2**62, 2**62)), "elements"),
    "negative.npy": (shaped_npy((-1, 8, 8)), "negative"),
    "none.npy": (shaped_npy((0, 8, 8)), "no samples"),
    "deep.npy": (shaped_npy((1,) * 40), "axes"),
    "objects.npy": (shaped_npy((8,), "|O"), "not a type of numbers"),
    "keys.npy": (npy("{}"), "header is damaged"),
    "line.csv": (b"1" * (9 << 20), "past the limit"),
    "wide.csv": (b"1," * (1 << 19), "past the limit"),
    "binary.csv": (IDX, "zero byte"),
    "cut.png": (PNG[:1000], "cut short"),
    "flipped.png": (flipped(PNG, 1000), "damaged"),
    "huge.png": (huge_png(), "past the limit"),
    "cut.jpg": (JPEG[:1000], "cut short"),
    "huge.jpg": (huge_jpeg(), "past the limit"),
    "text.jpg": (b"hello", "not a PNG or JPEG"),
}

WEIGHTS = {
    "empty": (lambda good: b"", "not a safetensors file"),
    "cut header": (lambda good: good[:40], "cut short"),
    "cut data": (lambda good: good[:-1], "cut short"),
    "too long": (lambda good: good + b"x", "too long"),
    "flipped data": (lambda good: flipped(good, len(good) - 30), "checksum"),
    "flipped metadata": (lambda good: flipped(good, good.index(b'"pt"') + 1), "checksum"),
    "later version": (lambda good: good.replace(b'version":"1', b'version":"3'), "version 3"),
    "huge header": (lambda good: b"\xff" * 8 + good[8:], "past the limit"),
    "nested": (lambda good: framed(b'{"a":' + b"[" * 10**6), "nested"),
    "repeated": (lambda good: framed(b'{"a":{},"a":{}}'), "repeated"),
    "huge tensor": (lambda good: framed({"a": entry([2**40] * 2, [0, 12])}), "tensor a"),
    "wrong span": (lambda good: framed({"a": entry([2], [0, 12])}), "data_offsets"),
    "overlap": (lambda good: framed({name: entry([3], [0, 12]) for name in "ab"}), "overlap"),
}

EXPORT = ["export", "model.ini", "--output", "out.safetensors"]


@pytest.fixture(autouse=True)
def good(tool):
    tool.run("export", write_model("1:8:8"), "--initial", "--output", "good.safetensors")
    return Path("good.safetensors").read_bytes()


def predict_error(tool, data):
    return tool.error(
        "predict", "model.ini", "--weights", "good.safetensors", "--data", data, **CAPPED
    )


@pytest.mark.parametrize("name", SAMPLES)
def test_samples(tool, name):
    data, cause = SAMPLES[name]
    Path(name).write_bytes(data)
    message = predict_error(tool, name)
    assert name in message and cause in message


@pytest.mark.parametrize("name", WEIGHTS)
def test_weights_and_checkpoints(tool, good, name):
    damage, cause = WEIGHTS[name]
    Path("bad").write_bytes(damage(good))
    Path("x.dat").write_bytes(bytes(67 * 4))
    for command in [
        [*EXPORT, "--weights"],
        ["train", "model.ini", "--data", "x.dat", "--checkpoint"],
    ]:
        message = tool.error(*command, "bad", **CAPPED)
        assert "bad: " in message and cause in message
    assert Path("bad").read_bytes() == damage(good) and not Path("out.safetensors").exists()


def test_weights_that_are_not_finite(tool):
    weights = {**read_safetensors("good.safetensors")[0], "out.bias": np.array([0, 1e300, 0])}
    write_safetensors("bad", weights)
    assert "out.bias holds a number that is not finite" in tool.error(*EXPORT, "--weights", "bad")


def test_a_pipe_or_missing_file_does_not_hang(tool):
    os.mkfifo("pipe.dat")
    assert "pipe or device" in predict_error(tool, "pipe.dat")
    assert "gone.npy: cannot open: No such file" in predict_error(tool, "gone.npy")


@pytest.mark.parametrize("text", [b"", PNG, b"[model]\n" + b"#\n" * (5 << 20)], ids=range(3))
def test_model_files(tool, text):
    Path("bad.ini").write_bytes(text)
    assert "bad.ini" in tool.error("check", "bad.ini", **CAPPED)


def test_a_model_beyond_memory(tool):
    assert "out of memory" in tool.error(
        *EXPORT, "--initial", "--set", "out.unit=100000000", **CAPPED
    )


def test_a_dat_file_of_5_gb_is_streamed(tool):
    with open("big.dat", "wb") as file:
        file.truncate(67 * 4 * 20_000_000)
    command = ["train", "model.ini", "--data", "big.dat"]
    ours, theirs = os.openpty()
    with tool.start(*command, stderr=theirs, limits=CAPPED["limits"]) as run:
        try:
            shown = b""
            os.close(theirs)
            while shown.count(b"samples/s") < 3:
                shown += os.read(ours, 4096)
            status = Path(f"/proc/{run.pid}/status").read_text()
        finally:
            run.kill()
            os.close(ours)
    # An index of the samples alone would take 76 MiB.
    assert int(status.split("VmHWM:")[1].split()[0]) < 40 * 1024
