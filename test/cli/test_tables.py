"""Tables as people save them give the clean file's result, or a message with the place."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from support import blobs, read_safetensors, write_ini, write_model

NAMES = ["Zürich", "bad, worse", "=1+1"]
INPUTS, CLASSES = blobs(12)
HEADER = ["a", "b", "c", "d", "kind"]
ROWS = [[f"{x:.2f}" for x in row] + [NAMES[k]] for row, k in zip(INPUTS, CLASSES, strict=True)]


def text(rows=(HEADER, *ROWS), delimiter=",", end="\n", decimal="."):
    def cell(value):
        value = value.replace(".", decimal)
        return f'"{value}"' if delimiter in value else value

    return "".join(delimiter.join(map(cell, row)) + end for row in rows)


def edited(row, column, value):
    rows = [list(cells) for cells in (HEADER, *ROWS)]
    rows[row - 1][column - 1] = value
    return text(rows)


def weight_bytes(path):
    return {name: array.tobytes() for name, array in read_safetensors(path)[0].items()}


def train_on_arrays(tool):
    tool.run(
        "train", "model.ini", "--data", "x.npy", "--labels", "y.npy", "--save", "a.safetensors"
    )
    return weight_bytes("a.safetensors")


def train(tool, table, *options):
    Path("t.csv").write_bytes(table.encode() if isinstance(table, str) else table)
    tool.run("train", "model.ini", "--data", "t.csv", "--save", "w.safetensors", *options)
    return weight_bytes("w.safetensors")


def stored():
    return json.loads(read_safetensors("w.safetensors")[1]["nntrainer.preprocessing"])


def predict(tool, table):
    Path("new.csv").write_text(table)
    result = tool.run("predict", "model.ini", "--weights", "w.safetensors", "--data", "new.csv")
    return list(csv.reader(result.stdout.splitlines()))


@pytest.fixture(autouse=True)
def model(tool):
    write_model()


VARIANTS = {
    "no header": text(ROWS),
    "byte order mark": "\ufeff" + text(ROWS),
    "UTF-16": text(delimiter="\t", end="\r\n").encode("utf-16"),
    "CR LF": text(end="\r\n"),
    "CR": text(end="\r"),
    "no final newline": text()[:-1],
    "semicolons and decimal commas": text(delimiter=";", decimal=","),
    "the same without a header": text(ROWS, delimiter=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "all quoted": "".join('"' + '";"'.join(row) + '"\n' for row in (HEADER, *ROWS)),
    "spaces": text([[f" {cell}\xa0" for cell in row] for row in (HEADER, *ROWS)], ";"),
    "blank rows": "\n" + text(end="\n,,,,\n\n"),
    "titles": "Survey; second try\nExported,2024,,,\n\n" + text(),
    "a title and no header": "Survey\n" + text(ROWS),
    "empty columns around": text([["", *row, ""] for row in (HEADER, *ROWS)]),
    "an index": text([["", *HEADER]] + [[str(k), *row] for k, row in enumerate(ROWS)]),
    "numbered columns": text([["0", "1", "2", "3", "target"], *ROWS]),
    "wavelengths": text([["400", "450", "500", "550", "Class"], *ROWS]),
    "label first": text([["Label", *HEADER[:4]]] + [[row[4], *row[:4]] for row in ROWS]),
    "joined files": text([HEADER, *ROWS[:5], HEADER, *ROWS[5:]]),
    "typeset minus": text().replace("-", "\u2212"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_trains_the_same_weights(tool, name):
    assert train(tool, VARIANTS[name]) == train(tool, text())


def test_a_table_means_what_the_arrays_mean(tool):
    np.save("x.npy", INPUTS)
    np.save("y.npy", np.array([1, 2, 0])[CLASSES])  # the names' places once they are sorted
    expected = train_on_arrays(tool)
    assert train(tool, text()) == expected
    one_hot = np.hstack([INPUTS, np.eye(3)[np.load("y.npy")]])
    assert train(tool, text([[repr(float(x)) for x in row] for row in one_hot])) == expected


def test_keys_choose_columns_and_encoding(tool):
    rows = [["id", "kind", *HEADER[:4]]] + [["x", row[4], *row[:4]] for row in ROWS]
    keys = ["label_column=Kind", "ignore_columns=1", "encoding=windows-1252"]
    options = [word for key in keys for word in ("--set", f"train_set.{key}")]
    assert train(tool, text(rows).encode("cp1252"), *options) == train(tool, text())


def test_the_other_numbers_settle_what_1_234_means(tool):
    assert train(tool, edited(3, 1, "1,234")) == train(tool, edited(3, 1, "1234"))
    table = "1,234;0;0;0,5;1\n"
    assert train(tool, table) == train(tool, "1.234,0,0,0.5,1\n")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (edited(5, 2, "abc"), 't.csv row 5, column 2 (b): "abc" is not a number'),
        (edited(5, 2, "abc").replace("\n", "\r\n\r\n"), "t.csv row 9, column 2"),
        (text([["1", "x", "3", "4", "Zürich"], *ROWS]), "t.csv row 1, column 2"),
        (text([["?", "?", "?", "?", "Zürich"], *ROWS]), "t.csv row 1, column 1"),
        (edited(2, 3, ""), "row 2, column 3 (c): the cell is empty"),
        (edited(13, 1, "NaN"), "row 13, column 1 (a): NaN is not a finite"),
        (edited(4, 1, "1e39"), "row 4, column 1 (a): 1e39 is not a finite"),
        (edited(6, 5, ""), "row 6, column 5 (kind): the label is empty"),
        (edited(6, 5, "NA"), "row 6, column 5 (kind): the label is missing"),
        (edited(6, 5, "Zurich"), "row 6, column 5 (kind): with Zurich there are 4 classes"),
        (text([HEADER, *ROWS[:3], ROWS[3][1:], *ROWS[4:]]), "row 5: the row has 4 cells"),
        (text([HEADER, *ROWS[:3], ["1", *ROWS[3]], *ROWS[4:]]), "row 5: the row has 6 cells"),
        (text() + '1,2,3,4,"open\n', "row 14: a quote is never closed"),
        ("1,2,3,5,0\n1,2,3,5,3\n", "row 2, column 5: the label 3 is not a class number"),
        ("1,2,3,5,0\n1,2,3,5,0.5\n", "the label 0.5 is not a class number"),
        ("1,234\t2\t3\t5\t0\n", "row 1, column 1: 1,234 may be 1234 or 1.234"),
        ("0,1,2,3,4\n5,5,5,5,0\n", "set header"),
        ("a,b,c\n1,2,0\n", "2 input columns"),
        ("a,b,c,d,kind\n", "no rows"),
        ("", "empty"),
        (text().encode("cp1252"), "row 2: the text is not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_place(tool, table, message):
    Path("t.csv").write_bytes(table.encode() if isinstance(table, str) else table)
    assert message in tool.error("train", "model.ini", "--data", "t.csv")


def test_predict_applies_the_statistics_and_answers_in_names(tool):
    wide = INPUTS.astype("f8") * [1000, 0.01, 1, 0] + [5000, 0, -7, 3]
    rows = [[f"{x:.6f}" for x in row] + [NAMES[k]] for row, k in zip(wide, CLASSES, strict=True)]
    train(tool, text([HEADER, *rows]), "--set", "train_set.standardize=true", "--epochs", 20)
    (scaling,) = stored()["scalings"]
    deviation = [*wide.std(0)[:3], 1]
    np.testing.assert_allclose([scaling["mean"], scaling["std"]], [wide.mean(0), deviation], 1e-5)

    header, *answers = predict(tool, text([row[:4] for row in rows]))
    assert header == ["class", "'=1+1", "Zürich", "bad, worse"]
    assert [answer[0].lstrip("'") for answer in answers] == [NAMES[k] for k in CLASSES]
    weights = read_safetensors("w.safetensors")[0]
    scores = np.exp(
        (wide - wide.mean(0)) / deviation @ weights["out.weight"].T + weights["out.bias"]
    )
    found = np.array([answer[1:] for answer in answers], "f8")
    np.testing.assert_allclose(found, scores / scores.sum(1, keepdims=True), atol=1e-5)

    assert predict(tool, text([row[::-1] for row in (HEADER, *rows)]))[1:] == answers
    assert predict(tool, text(rows[:1]))[1:] == answers[:1]


def test_names_keep_their_outputs_in_a_file_that_lacks_some(tool):
    train(tool, text(), "--epochs", 20)
    command = ["eval", "model.ini", "--weights", "w.safetensors", "--data", "t.csv"]
    Path("t.csv").write_text(text([HEADER, ROWS[1], ROWS[4]]))
    assert tool.json(*command)[0]["accuracy"] == 1
    Path("t.csv").write_text(edited(7, 5, "Bern"))
    assert "row 7, column 5 (kind): the label Bern is not one of" in tool.error(*command)
    Path("t.csv").write_text(text([["b", "a", "x", "d", "kind"], *ROWS]))
    assert "stands in place of a" in tool.error(*command)


def test_weights_without_the_statistics_are_refused(tool):
    write_model(train_set="standardize = true")
    train(tool, text())
    export = ["export", "model.ini", "--output", "w.bin"]
    assert "no room" in tool.error(*export, "--weights", "w.safetensors")
    tool.run(*export, "--initial")
    assert "statistics" in tool.error(
        "predict", "model.ini", "--weights", "w.bin", "--data", "t.csv"
    )


def test_labels_that_count_from_1_can_be_listed(tool):
    table = text([[*row[:4], str(k + 1)] for row, k in zip(ROWS, CLASSES, strict=True)])
    train(tool, table, "--set", "train_set.classes=1,2,3", "--epochs", 20)
    assert [int(answer[0]) for answer in predict(tool, table)[1:]] == list(CLASSES + 1)


def test_two_names_suit_one_sigmoid_output(tool):
    write_model(outputs=1, model="epochs = 20")
    Path("model.ini").write_text(Path("model.ini").read_text().replace("softmax", "sigmoid"))
    expected = ["yes" if k == 0 else "no" for k in CLASSES]
    table = text([[*row[:4], answer] for row, answer in zip(ROWS, expected, strict=True)])
    train(tool, table)
    assert [answer[0] for answer in predict(tool, table)[1:]] == expected


@pytest.mark.parametrize("shape", ["1:3:4", "4:1:3"])
def test_windows_are_consecutive_rows_with_the_last_label(tool, shape):
    write_model(shape)
    cut = np.stack([INPUTS[k : k + 3] for k in range(0, 10, 2)])
    np.save("x.npy", cut if shape == "1:3:4" else cut.transpose(0, 2, 1))
    np.save("y.npy", np.array(NAMES)[CLASSES[2::2]])
    expected = train_on_arrays(tool)
    keys = ["--set", "train_set.window=3", "--set", "train_set.window_stride=2"]
    assert train(tool, text(), *keys) == expected
    assert len(predict(tool, text())) == 1 + 5


def test_validation_rows_reach_neither_windows_nor_statistics(tool):
    write_model("1:2:4", train_set="window = 2\nstandardize = true")
    split = train(tool, text(), "--valid-split", 0.25)
    # The last window of each class is for validation, and the first of those starts in row 9.
    assert split == train(tool, text([HEADER, *ROWS[:8]]))


def test_no_column_is_dropped_by_guess_when_labels_have_their_own_file(tool):
    Path("x.csv").write_text(text([[str(k), *row[:4]] for k, row in enumerate(ROWS)]))
    Path("y.csv").write_text(text([[str(k)] for k in CLASSES]))
    command = ["train", "model.ini", "--data", "x.csv", "--labels", "y.csv"]
    assert "5 input columns" in tool.error(*command)
    message = tool.error(*command, "--set", "train_set.ignore_columns=1")
    assert "y.csv: the table has no column" in message


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_plain_lines_among_odd_ones_give_the_same_numbers_and_rows(tool, ending):
    """Lines of plain numbers have a reader of their own, which hands over at any other."""
    random = np.random.default_rng(0)
    forms = ["%.3f", "%.5f", "%d", "%.2e", "%r", " %.1f"] * 9 + ["%+.2f", "%.2f ", '"%.4f"']
    notes = ["fine", "all right", '"yes"'] * 9 + ["größer", '"1,2,3,x\n4,5,6,x\n"', "a->b"]
    cells = [
        [random.choice(forms) % float(number) for number in row]
        for row in random.normal(0, 9, (4000, 3))
    ]
    lines = ["a,b,c,why"] + [",".join([*row, random.choice(notes)]) for row in cells]
    write_ini(
        model="loss=mse batch_size=64",
        train_set="ignore_columns=why",
        out="type=identity input_shape=3",
    )
    Path("a.csv").write_bytes(ending.join(lines).encode())
    expected = np.array([[float(cell.strip('"')) for cell in row] for row in cells], "f4")
    assert np.array_equal(tool.outputs("model.ini", "--data", "a.csv").reshape(-1, 3), expected)
    for fault, cause in [
        ("1,2,1e39,ok", "finite"),
        ("1,2,3x,ok", "not a number"),
        ("1,2", "cells"),
    ]:
        Path("a.csv").write_bytes(ending.join([*lines[:3900], fault, *lines[3900:]]).encode())
        message = tool.error("predict", "model.ini", "--data", "a.csv")
        assert "row 3901" in message
        assert cause in message
