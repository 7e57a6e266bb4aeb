""".npy, IDX and image files."""

import csv
import gzip
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import blobs, read_safetensors, write_model

PIXELS = np.random.default_rng(1).integers(0, 256, (5, 6, 4, 3), "u1")


def idx(array, code):
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()


def seen(tool, shape, data, keys=""):
    """The samples as a model with that input gets them."""
    Path("see.ini").write_text(
        f"[model]\nbatch_size=2\n[train_set]\nshuffle=false\n{keys}\n"
        f"[x]\ntype=input\ninput_shape={shape}\n"
    )
    tool.run("predict", "see.ini", "--data", data, "--output", "seen.npy")
    return np.load("seen.npy")


def resized(plane, height, width):
    return np.array(Image.fromarray(plane.astype("f4")).resize((width, height), Image.BILINEAR))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", ">f8", "i1", ">i2", "i4", "u8", "?"])
@pytest.mark.parametrize("order", "CF")
def test_npy_of_any_type_and_order(tool, dtype, order):
    array = np.asarray(PIXELS[..., 0] / 4 * (1 if dtype == "u8" else -1), dtype, order)
    np.save("x.npy", array)
    np.testing.assert_array_equal(seen(tool, "1:6:4", "x.npy")[:, 0], array.astype("f4"))


@pytest.mark.parametrize(
    ("dtype", "code", "scale"), [("u1", 8, 255), (">i2", 11, 1), (">f8", 14, 1)]
)
def test_idx_plain_and_gzipped(tool, dtype, code, scale):
    array = PIXELS[..., 0].astype(dtype)
    plain = idx(array, code)
    packed = {"a": plain, "b.gz": gzip.compress(plain)}
    packed["c"] = gzip.compress(plain[:9]) + gzip.compress(plain[9:])
    for name, data in packed.items():
        Path(name).write_bytes(data)
        np.testing.assert_allclose(seen(tool, "24", name), array.reshape(5, 24) / scale, 1e-6)


def test_channels_last_arrays_are_rearranged_and_normalised(tool):
    np.save("x.npy", PIXELS)
    found = seen(tool, "3:6:4", "x.npy", "mean = 0.1, 0.2, 0.3\nstd = 0.5")
    expected = ((PIXELS / 255 - [0.1, 0.2, 0.3]) / 0.5).transpose(0, 3, 1, 2)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(("height", "width"), [(13, 9), (2, 3), (6, 11)])
def test_arrays_are_resized_as_pillow_does(tool, height, width):
    np.save("x.npy", PIXELS[..., 0])
    found = seen(tool, f"3:{height}:{width}", "x.npy", "resize = true")
    expected = np.stack([[resized(image / 255, height, width)] * 3 for image in PIXELS[..., 0]])
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_image_keys_travel_with_the_weights(tool):
    np.save("x.npy", PIXELS[..., 0])
    np.save("y.npy", np.arange(5) % 3)
    data = ["--data", "x.npy", "--labels", "y.npy"]
    assert "set resize = true" in tool.error("train", write_model("3:8:8"), *data)
    write_model("3:8:8", train_set="resize = true\nmean = 0.4\nstd = 0.2, 0.3, 0.4")
    tool.run("train", "model.ini", *data, "--save", "w.safetensors")
    tool.run(
        "predict", write_model("3:8:8"), *data, "--weights", "w.safetensors", "--output", "p.npy"
    )
    x = seen(tool, "3:8:8", "x.npy", "resize = true\nmean = 0.4\nstd = 0.2, 0.3, 0.4")
    weights = read_safetensors("w.safetensors")[0]
    scores = np.exp(x.reshape(5, -1).astype("f8") @ weights["out.weight"].T + weights["out.bias"])
    np.testing.assert_allclose(np.load("p.npy"), scores / scores.sum(1, keepdims=True), atol=1e-5)


def test_each_kind_of_label_file_trains_the_same(tool):
    inputs, classes = blobs(12)
    np.save("x.npy", inputs)
    names = np.array(["ant", "bee", "çat"])[classes]
    for name, array in {"a": classes, "b": np.eye(3, dtype="u1")[classes], "c": names}.items():
        np.save(name, array)
    Path("d").write_bytes(idx(classes.astype("u1"), 8))
    Path("e.csv").write_text("\n".join(["animal", *names]))
    Path("f.txt").write_text("\n".join(map(str, classes)))
    command = ["train", write_model(), "--data", "x.npy", "--epochs", 2, "--labels"]
    runs = [
        tool.json(*command, name) for name in ["a.npy", "b.npy", "c.npy", "d", "e.csv", "f.txt"]
    ]
    assert all(run == runs[0] for run in runs)
    np.save("short.npy", classes[1:])
    assert "short.npy: it has 11 samples, but x.npy has 12" in tool.error(*command, "short.npy")
    assert "--labels" in tool.error(*command[:-1])


def test_token_ids_and_a_second_input(tool):
    Path("text.ini").write_text(
        "[model]\nloss=mse\nbatch_size=4\ninput_layers=ids,extra\n[optimizer]\nlearning_rate=0.1\n"
        "[ids]\ntype=input\ninput_shape=2\n[table]\ntype=embedding\nin_dim=5\nout_dim=1\nflatten=true\n"
        "[extra]\ntype=input\ninput_shape=2\n[sum]\ntype=addition\ninput_layers=table,extra\n"
    )
    ids, extra = np.arange(12, dtype="u1").reshape(6, 2) % 5, np.arange(12).reshape(6, 2)
    for name, array in {"ids": ids, "extra": extra, "y": extra + 1.0}.items():
        np.save(name, array)
    data = ["text.ini", "--data", "ids.npy", "--data", "extra.npy"]
    tool.run("train", *data, "--labels", "y.npy", "--save", "w.safetensors")
    command = ["predict", *data, "--weights", "w.safetensors", "--output", "p.npy"]
    tool.run(*command)
    table = read_safetensors("w.safetensors")[0]["table.weight"]
    np.testing.assert_allclose(np.load("p.npy"), table[ids, 0] + extra, 1e-6)
    assert tool.json("bench", "text.ini", "--steps", 2)[0]["steps"] == 2
    ids[3, 1] = 5
    np.save("ids", ids)
    assert "ids.npy row 4: the index 5 is outside" in tool.error(*command)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P", "1"])
@pytest.mark.parametrize("target", ["RGB", "L"])
def test_png_matches_pillow(tool, mode, target):
    image = Image.fromarray(PIXELS[0]).convert(mode)
    image.save("a.PNG")
    expected = np.atleast_3d(np.array(image.convert(target))).transpose(2, 0, 1)
    found = seen(tool, f"{len(target)}:6:4", "a.PNG")[0] * 255
    np.testing.assert_allclose(found, expected, atol=1.01 if target == "L" else 1e-4)


def test_deep_and_transparent_pngs(tool):
    Image.fromarray(PIXELS[0, ..., 0].astype("u2") * 257).save("deep.png")
    np.testing.assert_allclose(seen(tool, "1:6:4", "deep.png")[0, 0] * 255, PIXELS[0, ..., 0], 1e-6)
    Image.new("RGBA", (4, 6)).save("clear.png")
    assert (seen(tool, "3:6:4", "clear.png") == 1).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_is_turned_upright(tool, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PIXELS[0, ..., 0]).save("a.jpg", exif=exif)
    expected = np.array(ImageOps.exif_transpose(Image.open("a.jpg")))
    found = seen(tool, "1:{}:{}".format(*expected.shape), "a.jpg")[0, 0] * 255
    np.testing.assert_allclose(found, expected, atol=1.01)  # decoders may round differently


def test_a_folder_of_classes_trains_and_answers_in_names(tool):
    colours = {"blue": (0, 0, 200), "green": (0, 200, 0), "red": (200, 0, 0)}
    for name, colour in colours.items():
        os.makedirs(f"photos/{name}/more")
        Image.new("RGB", (400, 300), colour).save(f"photos/{name}/a.jpeg")
        Image.new("RGB", (3, 5), colour).save(f"photos/{name}/more/b.png")
        for clutter in [".DS_Store", "._a.jpeg", "Thumbs.db"]:
            Path(f"photos/{name}/{clutter}").write_text("not an image")
    model = write_model("3:4:4")
    tool.run("train", model, "--data", "photos/", "--epochs", 10, "--save", "w.safetensors")
    result = tool.run("predict", model, "--data", "photos", "--weights", "w.safetensors")
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert len(rows) == 6 and all(row["file"].split("/")[1] == row["class"] for row in rows)
    assert "has no class" in tool.error("train", model, "--data", "photos/red")
    Path("photos/red/c.heic").touch()
    assert "c.heic: samples are not read from .heic files; only PNG and JPEG" in tool.error(
        "train", model, "--data", "photos"
    )
