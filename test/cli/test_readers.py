"""Files are read as what they are, and checked before they are unpacked."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import resource
import struct
import tarfile
import wave
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import blobs, read_safetensors, write_model
from test_arrays import idx, seen

ROWS = np.random.default_rng(0).random((20, 4)).round(3)
CSV = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
PROSE = "Температура воздуха выросла, давление упало\n" * 9


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def write_wav(stream):
    with wave.open(stream, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(64))


def write_zip(stream):
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("rows.csv", CSV)


def write_tar(stream):
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("rows.csv"))


def image(kind):
    return written(lambda stream: Image.new("RGB", (9, 9), "grey").save(stream, kind))


TEXTS = {
    "rows.ndjson": "".join(json.dumps({"x": list(row)}) + "\n" for row in ROWS).encode(),
    "rows.dat": CSV.encode(),
    "line.f32": b"1.5,2.5,3.5,4.25",
    "column.dat": b"45\n57\n99",
    "rows.data": b"5 1\n3 7\n",
    "rows": CSV.replace(",", " ").replace("\n", "\r\n").encode(),
    "rows.xml": b"<rows><row>1 2 3 4</row></rows>",
    "colours.out": b"\x1b[32mINFO\x1b[0m the sensor gave 0.25 at the first try\n" * 3,
    **{f"{name}.dat": CSV.encode(name) for name in ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]},
    **{f"{name}.out": PROSE.encode(name) for name in ["utf-8", "utf-8-sig", "utf-16", "cp1251"]},
}
FOREIGN = {
    **{name: (text, "text") for name, text in TEXTS.items()},
    **{kind: (image(kind), "an image") for kind in ["PNG", "JPEG", "BMP", "GIF", "TIFF", "PPM"]},
    "array.bin": (written(lambda stream: np.save(stream, ROWS.astype("f4"))), "a NumPy array"),
    "sound.dat": (written(write_wav), "sound"),
    "zip.dat": (written(write_zip), "an archive"),
    "rows.tar": (written(write_tar), "an archive"),
    "rows.xz": (lzma.compress(CSV.encode()), "an archive"),
    "rows.bz2": (bz2.compress(CSV.encode()), "an archive"),
    "rows.pkl": (pickle.dumps(ROWS, 4), "in a format"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_other_formats_are_not_taken_for_records(tool, name):
    data, kind = FOREIGN[name]
    Path(name).write_bytes(data)
    message = tool.error("train", write_model("1"), "--data", name)
    assert f"{name}: this is not a file of float32 records, but {kind}" in message


def floats(data):
    return np.frombuffer(data, "<f4")


RECORDS = {
    "zeros": np.zeros(64),
    "spelt in ASCII": np.tile([0.7, 2.8, 11.2, 0.175], 300),
    "with line feeds": np.tile([0.01, 0.8, 0.64, -0.01], 300),
    "whole numbers": np.arange(256),
    "tiny": np.random.default_rng(1).normal(0, 1e-21, 256),
    "huge": np.random.default_rng(2).normal(0, 1e24, 256),
    "probabilities": np.exp(-100 * np.random.default_rng(3).random(256)),
    **{
        f"starts as {start}": np.append(floats(start), ROWS[0, :3])
        for start in [b"RIFF", b"GIF8", b"fLaC", b"\xff\xd8\xff?", b"\xff\xfe\n?", b"\x1f\x8b\x08?"]
    },
}


@pytest.mark.parametrize("kind", RECORDS)
def test_records_load_under_any_name(tool, kind):
    numbers = RECORDS[kind].astype("<f4").reshape(-1, 4)
    for name in ["x.dat", "x.log", "x"]:
        numbers.tofile(name)
        np.testing.assert_array_equal(seen(tool, "4", name), numbers)


def test_gzip_may_be_padded_with_zeros_but_nothing_else(tool):
    packed = gzip.compress(idx(ROWS.astype(">f4"), 13))
    for name, padding in [("a.gz", 1), ("b.dat", 100_000)]:
        Path(name).write_bytes(packed + bytes(padding))
        np.testing.assert_array_equal(seen(tool, "4", name), ROWS.astype("f4"))
    Path("c.gz").write_bytes(packed + b"\0\0more")
    assert "c.gz: the gzip data is damaged" in tool.error("predict", "see.ini", "--data", "c.gz")


@pytest.mark.parametrize("name", ["x.gz", "x.npy"])
@pytest.mark.parametrize(
    ("shape", "cause"), [((60, 50_000), "takes 1:1:4"), ((750_000, 4), "has 750000")]
)
def test_a_misfit_is_refused_before_it_is_unpacked(tool, name, shape, cause):
    Path("x.gz").write_bytes(gzip.compress(idx(np.zeros(shape, "u1"), 8)))
    np.save("x.npy", np.zeros(shape, "u1", "F"))
    np.save("y.npy", blobs()[1])
    command = ["train", write_model(), "--data", name, "--labels", "y.npy"]
    assert cause in tool.error(*command, limits={resource.RLIMIT_FSIZE: 1 << 20})


def test_long_samples_are_converted_in_pieces(tool):
    numbers = np.arange(2 * 40_000).reshape(2, -1)
    for dtype in ["f8", "i4"]:
        np.save("x.npy", numbers.astype(dtype))
        np.testing.assert_array_equal(seen(tool, "40000", "x.npy"), numbers)


@pytest.mark.parametrize(
    ("encoding", "names"), [("windows-1258", ["bo", "meo"]), ("windows-1255", ["דג", "סוס"])]
)
def test_the_last_letter_of_a_table_survives(tool, encoding, names):
    rows = ["size,label", *(f"{k},{names[k % 2]}" for k in range(4))]
    Path("t.csv").write_bytes("\n".join(rows).encode(encoding))
    model = write_model("1", train_set=f"encoding = {encoding}")
    tool.run("train", model, "--data", "t.csv", "--save", "w.safetensors")
    metadata = read_safetensors("w.safetensors")[1]
    assert json.loads(metadata["nntrainer.preprocessing"])["classes"] == names


@pytest.mark.parametrize("name", [b"th\xe9", b"\xf4\x90\x80\x80", b"\xed\xa0\x80"])
def test_names_that_are_not_utf_8_are_refused_with_their_place(tool, name):
    np.save("x.npy", ROWS[:2, :1])
    np.save("y.npy", np.array([b"tea", name]))
    Path("cell.csv").write_bytes(b"size,label\n1,tea\n2," + name)
    Path("header.csv").write_bytes(name + b",label\n1,tea\n2,tea")
    command = ["train", write_model("1"), "--data"]
    for data, place in [
        (["x.npy", "--labels", "y.npy"], "y.npy row 2"),
        (["cell.csv"], "cell.csv row 3"),
        (["header.csv"], "header.csv row 1"),
    ]:
        message = tool.error(*command, *data)
        assert place in message and "not UTF-8" in message


def test_eight_bit_floats_are_skipped_or_refused_by_name(tool):
    def write(narrow):
        header = {
            "__metadata__": None,
            "out.bias": {"dtype": "F32", "shape": [3], "data_offsets": [0, 12]},
            narrow: {"dtype": "F8_E4M3", "shape": [3, 4], "data_offsets": [12, 24]},
        }
        text = json.dumps(header).encode()
        data = struct.pack("<3f", 1, 2, 3) + bytes(12)
        Path("w.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)

    np.save("x.npy", ROWS)
    np.save("y.npy", np.arange(20) % 3)
    command = ["train", write_model(), "--data", "x.npy", "--labels", "y.npy"]
    write("other.weight")
    tool.run(*command, "--weights", "w.safetensors", "--partial")
    write("out.weight")
    assert "out.weight is f8_e4m3" in tool.error(*command, "--weights", "w.safetensors")
