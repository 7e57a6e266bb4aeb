"""A table as it comes gives the model that the clean one gives."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from recorded import write_table
from support import blobs, read_safetensors, write_ini

X, Y = blobs()
X = X.astype("f8").round(2)
NAMES = np.array(["ant", "bee", "cat"])[Y]
HEADER = ["a", "b", "c", "d", "kind"]
ROWS = [[*x, name] for x, name in zip(X, NAMES, strict=True)]
NUMBERED = [[*x, y] for x, y in zip(X, Y, strict=True)]
BANNER = ["rst:0x1 (POWERON_RESET),boot:0x13", "clk:0x00,q:0x00,d:0x00,cs:0x00,hd:0x00,wp:0x00", ""]


def linear(shape="input_shape=4", train_set="", outputs="unit=3 activation=softmax", loss="cross"):
    return write_ini(
        model=f"loss={loss} epochs=3 batch_size=512",
        train_set=train_set,
        out=f"type=fully_connected {shape} weight_initializer=zeros {outputs}",
    )


def learnt(tool, data, *options):
    tool.run("train", "model.ini", "--data", data, "--save", "w.safetensors", *options)
    return read_safetensors("w.safetensors")[0]["out.weight"]


def text(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(map(str, row)) + end for row in rows)


def logged(lines, mark="->"):
    return "".join(f"12:00:{k / 100:06.3f} {mark} {line}\r\n" for k, line in enumerate(lines))


FORMS = {
    "aligned": "".join("".join(f"{cell:>9}" for cell in row) + " \n" for row in [HEADER, *ROWS]),
    "spaces and tabs": text(ROWS, " \t ").replace(" \t ", " ", 150).replace("\t", " "),
    "semicolon at the end": text(ROWS, end=";\n"),
    "two records on a line": text(ROWS, end=",;\n").replace(";\n", ";", 1),
    "semicolons throughout": text(ROWS, ";", ";\n"),
    "label first": text([[row[-1], *row[:-1]] for row in [HEADER, *ROWS]]),
    "number first": text([[row[-1], *row[:-1]] for row in NUMBERED]),
    "notes": text([[*HEADER, "remark"], *([*row, f"take no {k}"] for k, row in enumerate(ROWS))]),
    "a few notes": text(
        [[*row, "sensor slipped"] if k % 9 == 4 else row for k, row in enumerate(ROWS)]
    ),
    "empty notes": text([[*row, "" if k % 9 else "too fast"] for k, row in enumerate(NUMBERED)]),
    "notes after a named label": text(
        [[*"abcd", "label", "why"], [*ROWS[0], "first try"], *ROWS[1:]]
    ),
    "R": text(
        [[f'"{n}"' for n in HEADER], *([f'"{k + 1}"', *row] for k, row in enumerate(ROWS))], " "
    ),
    "log": logged(
        [*BANNER, *text([HEADER, *ROWS[:9]]).split(), "IMU reset", *text(ROWS[9:]).split()]
    ),
    "log without a header": logged([*BANNER, *text(NUMBERED, " ").splitlines()], ">"),
}


@pytest.mark.parametrize("shape", ["input_shape=4", ""])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_model(tool, form, shape):
    linear()
    wanted = learnt(tool, write_table("clean.csv", ROWS))
    Path("messy.log").write_text(FORMS[form], newline="")
    linear(shape)
    np.testing.assert_array_equal(learnt(tool, "messy.log"), wanted)
    # The weights tell the width, and the label is found again.
    assert tool.outputs("model.ini", "--weights", "w.safetensors", "--data", "messy.log").shape == (
        60,
        3,
    )


def test_a_label_before_pixels_is_told_by_their_constant_corner(tool):
    pixels = np.c_[np.abs(X[:, :3] * 50).astype(int), np.zeros(60, int)]
    linear(train_set="std=255")
    wanted = learnt(tool, write_table("last.csv", np.c_[pixels, Y]))
    np.testing.assert_array_equal(learnt(tool, write_table("first.csv", np.c_[Y, pixels])), wanted)
    write_table("one.csv", np.c_[Y, pixels][Y == 2])
    (scores,) = tool.json("eval", "model.ini", "--weights", "w.safetensors", "--data", "one.csv")
    assert {each["name"]: each["samples"] for each in scores["classes"]}["2"] == 20


def test_a_folder_has_a_table_for_each_class(tool):
    linear()
    wanted = learnt(tool, write_table("clean.csv", ROWS))
    for name in set(NAMES):
        write_table(f"kinds/{name}.csv", [HEADER[:4], *X[name == NAMES]])
    write_table("kinds/cat.csv", [HEADER[3::-1], *X[Y == 2, ::-1]])
    Path("kinds/README.txt").write_text("Recorded on Monday.\n")
    np.testing.assert_allclose(learnt(tool, "kinds"), wanted, atol=1e-6)
    answer = ["predict", "model.ini", "--weights", "w.safetensors", "--data", "kinds"]
    assert tool.json(*answer)[-1]["file"] == "kinds/cat.csv"
    assert "the samples" in tool.error(*answer, "--output", "kinds/ant.csv")


ROOMS = np.array(["hall", "bath", "kitchen"])[(Y + np.arange(60) // 30) % 3]


@pytest.mark.parametrize("shape", ["input_shape=5", ""])
def test_categories_are_one_hot_and_stay_with_the_weights(tool, shape):
    hot = (ROOMS[:, None] == np.unique(ROOMS)).astype(int)
    linear("input_shape=5")
    wanted = learnt(tool, write_table("clean.csv", np.c_[X[:, 0], hot, X[:, 1], Y]))
    use = ["model.ini", "--weights", "w.safetensors", "--data"]
    outputs = tool.outputs(*use, "clean.csv")
    linear(shape)
    rows = [["a", "room", "b", "kind"], *zip(X[:, 0], ROOMS, X[:, 1], Y, strict=True)]
    np.testing.assert_array_equal(learnt(tool, write_table("words.csv", rows)), wanted)
    one = write_table("one.csv", [["room", "b", "a"], [ROOMS[2], X[2, 1], X[2, 0]]])
    np.testing.assert_allclose(tool.outputs(*use, one), outputs[2:3], atol=1e-6)
    write_table(one, [rows[0], [1, "attic", 2, 0]])
    assert "row 2, column 2 (room): training has not seen the category attic" in tool.error(
        "eval", *use, one
    )
    assert "the categories" in tool.error(
        "train", "model.ini", "--data", "words.csv", "--save", "w.bin"
    )


def test_ids_and_misspellings_are_no_categories(tool):
    write_table("typed.csv", [[1, "hall", 0], [2, "Hall.", 1], [3, "hall", 2]])
    assert "has both hall and Hall." in tool.error("train", linear(""), "--data", "typed.csv")
    write_table("ids.csv", [[row[0], f"id{k}", row[-1]] for k, row in enumerate(ROWS)])
    assert "60 different words in 60 rows" in tool.error("train", linear(""), "--data", "ids.csv")


@pytest.mark.parametrize("way", ["mean", "previous", "drop"])
def test_gaps_are_mended_in_tables_and_arrays(tool, way):
    holes = X.copy()
    holes[[0, 7, 8, 30], [2, 1, 1, 3]] = np.nan
    means = np.nanmean(holes, 0)
    mended = np.where(np.isnan(holes), means, holes) if way != "drop" else holes
    for row, column in np.argwhere(np.isnan(holes))[1:] if way == "previous" else []:
        mended[row, column] = mended[row - 1, column]
    linear()
    wanted = learnt(tool, write_table("clean.csv", np.c_[mended, Y][~np.isnan(mended).any(1)]))
    cells = (
        text(np.c_[holes, Y]).replace("nan", "", 1).replace("nan", "NA", 1).replace("nan", "?", 1)
    )
    Path("holes.csv").write_text(cells)
    assert "row 1, column 3: the cell is empty" in tool.error(
        "train", "model.ini", "--data", "holes.csv"
    )
    linear(train_set=f"missing={way}")
    np.savez("holes.npz", x=holes, y=Y)
    for data in ["holes.npz", "holes.csv"]:
        np.testing.assert_allclose(learnt(tool, data), wanted, atol=1e-6)
    # The means are the weights', and no answer is dropped.
    use = [linear(), "--weights", "w.safetensors", "--data"]
    np.save("gap.npy", [[np.nan] * 4])
    np.save("means.npy", [means])
    np.testing.assert_allclose(
        tool.outputs(*use, "gap.npy"), tool.outputs(*use, "means.npy"), atol=1e-6
    )


def test_class_names_match_in_either_normal_form(tool):
    names = ["café", "été", "한글"]
    forms = [unicodedata.normalize(["NFC", "NFD"][k % 2], names[y]) for k, y in enumerate(Y)]
    linear()
    wanted = learnt(tool, write_table("clean.csv", NUMBERED))
    mixed = write_table("mixed.csv", [[*x, name] for x, name in zip(X, forms, strict=True)])
    np.testing.assert_array_equal(learnt(tool, mixed), wanted)
    stored = json.loads(read_safetensors("w.safetensors")[1]["nntrainer.preprocessing"])
    assert stored["classes"] == names


def test_several_outputs_without_an_input_shape(tool):
    linear("", outputs="unit=2", loss="mse")
    assert learnt(tool, write_table("x.csv", np.c_[X, X[:, :2] / 2])).shape == (2, 4)


def test_npz_files(tool):
    linear()
    wanted = learnt(tool, write_table("clean.csv", NUMBERED))
    np.savez_compressed("keras.npz", x_test=X[:9], y_test=Y[:9], x_train=X, y_train=Y)
    np.savez("named.npz", y=NAMES, X=X)
    for data in ["named.npz", "keras.npz"]:
        np.testing.assert_array_equal(learnt(tool, data), wanted)
    (scores,) = tool.json("eval", "model.ini", "--weights", "w.safetensors", "--data", "keras.npz")
    assert scores["samples"] == 9
    np.savez("other.npz", inputs=X, targets=Y)
    assert "it holds inputs, targets; name" in tool.error(
        "train", "model.ini", "--data", "other.npz"
    )
    data = Path("named.npz").read_bytes()
    for damaged in [data[:-30], data[:1500] + b"\xff" * 8 + data[1508:]]:
        Path("bad.npz").write_bytes(damaged)
        assert "bad.npz: " in tool.error("train", "model.ini", "--data", "bad.npz")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("a.xlsx", "as CSV"),
        ("a.parquet", "as CSV"),
        ("a.webp", "PNG"),
        ("a.HEIC", "PNG"),
        ("a.m4a", "WAV"),
    ],
)
def test_formats_that_are_not_read_are_named(tool, name, advice):
    Path(name).write_bytes(bytes(28))
    message = tool.error("train", linear(), "--data", name)
    assert f"not read from {name[1:].lower()} files" in message and advice in message


def test_predict_reads_standard_input(tool):
    linear()
    learnt(tool, write_table("clean.csv", [HEADER, *ROWS]))
    np.save("x.npy", X)
    use = ["predict", "model.ini", "--weights", "w.safetensors"]
    wanted = tool.run(*use, "--data", "clean.csv").stdout
    for name, options in [("clean.csv", []), ("x.npy", ["--data", "-"])]:
        with Path(name).open() as file:
            assert tool.run(*use, *options, stdin=file).stdout == wanted
    with Path(write_table("bad.csv", [[1, 2, 3, 4], [1, "x", 3, 4]])).open() as file:
        assert "standard input row 2, column 2" in tool.error(*use, stdin=file)
