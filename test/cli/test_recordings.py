"""Recordings of any length: padding changes nothing, and nothing crosses from one to the next."""

import json

import numpy as np
import pytest
from recorded import GESTURES, gestures, write_gestures, write_table
from support import read_safetensors, write_ini

RECORDINGS = gestures(9)
MEAN = "type=reduce_mean axis=2"
BODIES = {
    "gru": ["type=gru unit=5"],
    "two directions": ["type=lstm unit=4 bidirectional=true"],
    "stacked": ["type=lstm unit=4 bidirectional=true return_sequences=true", "type=rnn unit=3"],
    "attention": [
        "type=positional_encoding max_timestep=40",
        "type=multi_head_attention input_layers=layer0,layer0,layer0",
        "type=layer_normalization axis=3",
        "type=attention input_layers=layer2,layer2",
        "type=reduce_sum axis=2",
    ],
    "conv1d": [
        "type=permute direction=3,1,2",
        "type=conv1d filters=4 kernel_size=3 padding=same bias_initializer=ones",
        "type=conv1d filters=4 kernel_size=3 stride=2 padding=1",
        "type=pooling2d pooling=max pool_size=1,2",
        "type=pooling2d pooling=global_max flatten=true",
    ],
    "conv2d": [
        "type=conv2d filters=2 kernel_size=3,2 padding=1 activation=tanh",
        "type=batch_normalization",
        "type=pooling2d pooling=global_average flatten=true",
    ],
    "rows": ["type=fully_connected unit=4 distribute=true", "type=dropout dropout_rate=0.5", MEAN],
}


def model(body, shape="1:-1:3", train_set="", keys="epochs=2 batch_size=4"):
    return write_ini(
        model=f"loss=cross {keys}",
        optimizer="type=adam learning_rate=0.02",
        train_set=train_set,
        x=f"type=input input_shape={shape}" if shape else "type=input",
        **{f"layer{k}": layer for k, layer in enumerate(body)},
        out="type=fully_connected unit=3 activation=softmax",
    )


def train_on(tool, data):
    tool.run("train", "model.ini", "--data", data, "--save", "w.safetensors")


def padded(recordings, length):
    return np.stack([np.r_[x, np.full((length - len(x), 3), np.nan)] for x, _ in recordings])


def grouped(recordings):
    rows = [[f"take{k}", *row, GESTURES[y]] for k, (x, y) in enumerate(recordings) for row in x]
    return [["take", "ax", "ay", "az", "label"], *rows]


@pytest.mark.parametrize("body", BODIES)
def test_padding_changes_no_answer_and_no_step(tool, body):
    model(BODIES[body], train_set="standardize=true")
    np.save("y.npy", [y for _, y in RECORDINGS])
    weights = []
    for length in [39, 40]:
        np.save("x.npy", padded(RECORDINGS, length))
        tool.run(
            "train", "model.ini", "--data", "x.npy", "--labels", "y.npy", "--save", "w.safetensors"
        )
        weights.append(read_safetensors("w.safetensors")[0]["out.weight"])
    np.testing.assert_array_equal(*weights)
    use = ["model.ini", "--weights", "w.safetensors", "--data"]
    together = tool.outputs(*use, "x.npy")
    for k in [0, 4, 8]:
        rows = RECORDINGS[k][0]
        np.save("one.npy", rows[None])
        alone = tool.outputs(*use, "one.npy", "--set", f"x.input_shape=1:{len(rows)}:3")
        np.testing.assert_allclose(together[k], alone[0], atol=1e-5)


def test_batch_statistics_are_those_of_the_real_steps(tool):
    model(["type=batch_normalization momentum=0.5", MEAN], keys="batch_size=9")
    tool.run(
        "train", "model.ini", "--data", write_gestures("g", RECORDINGS), "--save", "w.safetensors"
    )
    tensors, rows = read_safetensors("w.safetensors")[0], np.concatenate([x for x, _ in RECORDINGS])
    np.testing.assert_allclose(tensors["layer0.running_mean"], rows.mean(0) / 2, atol=1e-5)
    np.testing.assert_allclose(tensors["layer0.running_var"], (1 + rows.var(0)) / 2, atol=1e-5)


@pytest.mark.parametrize(
    "layer",
    [
        "type=preprocess_l2norm",
        "type=layer_normalization axis=2",
        "type=slice axis=2 start_index=1 end_index=3",
        "type=concat axis=2 input_layers=x,x",
        "type=permute direction=1,3,2 activation=softmax",
        "type=conv2d filters=1 kernel_size=3 stride=2 padding=same",
        "type=pooling2d pooling=average pool_size=3 padding=1",
    ],
)
def test_a_layer_that_would_see_padding_is_refused(tool, layer):
    assert "[layer0]" in tool.error("check", model([layer, "type=pooling2d pooling=global_max"]))


def test_a_folder_and_interleaved_groups_are_the_same_recordings(tool):
    recordings = sorted(gestures(), key=lambda each: each[1])
    model(BODIES["gru"], shape="", train_set="group_column=take", keys="epochs=15 batch_size=8")
    header, *rows = grouped(recordings)
    firsts = [k for k in range(len(rows)) if rows[k][0] != rows[k - 1][0]]
    rows = [rows[k] for k in firsts] + [row for k, row in enumerate(rows) if k not in firsts]
    train_on(tool, write_table("t.csv", [header, *rows]))
    use = ["model.ini", "--weights", "w.safetensors", "--data"]
    answers = tool.json("predict", *use, "t.csv")
    assert [(a["recording"], a["class"]) for a in answers] == [
        (f"take{k}", GESTURES[y]) for k, (_, y) in enumerate(recordings)
    ]
    from_folder = tool.outputs(*use, write_gestures("g", recordings))
    np.testing.assert_allclose(from_folder, [a["outputs"][0] for a in answers], atol=1e-6)
    np.testing.assert_allclose(tool.outputs(*use, "g/circle/000.csv"), from_folder[:1], atol=1e-6)


def test_a_label_for_each_step(tool):
    model(["type=gru unit=4 return_sequences=true"], train_set="group_column=take")
    train_on(tool, write_table("t.csv", grouped(RECORDINGS)))
    use = ["model.ini", "--weights", "w.safetensors", "--data", "t.csv"]
    outputs, (scores,) = tool.outputs(*use), tool.json("eval", *use)
    chances = [outputs[k, 0, : len(x), y] for k, (x, y) in enumerate(RECORDINGS)]
    assert scores["loss"] == pytest.approx(np.mean([-np.log(p).sum() for p in chances]), rel=1e-4)
    assert sum(each["samples"] for each in scores["classes"]) == sum(map(len, chances))


def test_faults_name_the_recording(tool):
    rows = grouped(RECORDINGS)
    rows[3][-1] = "tap"
    write_table("t.csv", rows)
    model(BODIES["gru"], train_set="group_column=take")
    train = ["train", "model.ini", "--data", "t.csv"]
    assert "row 4, column 5 (label): the label changes inside" in tool.error(*train)
    write_table("gap.csv", [*rows[:2], ["", *rows[2][1:]]])
    assert "row 3, column 1 (take): the cell is empty" in tool.error(*train[:-1], "gap.csv")
    model(BODIES["gru"], "1:50:3", "group_column=take")
    assert "row 2: the recording that starts here has" in tool.error(*train)
    model(["type=conv2d filters=1 kernel_size=30,1", MEAN])
    assert "too short" in tool.error(
        "train", "model.ini", "--data", write_gestures("g", RECORDINGS)
    )


def test_windows_lie_inside_one_recording(tool):
    model(["type=flatten"], "1:8:3", "window=8 window_stride=3 group_column=take")
    train_on(tool, write_table("t.csv", grouped(RECORDINGS)))
    np.save("cut.npy", [x[k : k + 8] for x, _ in RECORDINGS for k in range(0, len(x) - 7, 3)])
    use = ["model.ini", "--weights", "w.safetensors", "--data"]
    np.testing.assert_array_equal(tool.outputs(*use, "t.csv"), tool.outputs(*use, "cut.npy"))


@pytest.mark.parametrize("seed", range(4))
def test_validation_gets_whole_recordings_of_each_class(tool, seed):
    # Each recording has a column of its own, whose mean shows how many of its rows trained.
    classes = [0, 0, 0, 0, 1, 1, 2]
    rows = [[k, *np.eye(7)[k], y] for k, y in enumerate(classes) for _ in range(20)]
    keys = "group_column=1 window=4 valid_split=0.25 standardize=true"
    model(["type=flatten"], "1:4:7", keys, f"seed={seed}")
    train_on(tool, write_table("t.csv", rows))
    stored = json.loads(read_safetensors("w.safetensors")[1]["nntrainer.preprocessing"])
    means = np.array(stored["scalings"][0]["mean"])
    windows = np.round(means / means.max() * 17)
    assert sorted(windows[:4]) == [0, 17, 17, 17] and sorted(windows[4:6]) == [0, 17]
    assert windows[6] == 12  # the only recording of its class gives its last five rows


@pytest.mark.parametrize("seed", range(4))
def test_a_split_keeps_every_class_on_both_sides(tool, seed):
    classes = [0] * 36 + [1, 1, 2, 2]
    model([], "3", "valid_split=0.1 standardize=true", f"seed={seed}")
    write_table("t.csv", [[*np.eye(3)[y], y] for y in classes])
    tool.run("train", "model.ini", "--data", "t.csv", "--save", "w.safetensors")
    stored = json.loads(read_safetensors("w.safetensors")[1]["nntrainer.preprocessing"])
    np.testing.assert_allclose(np.array(stored["scalings"][0]["mean"]) * 36, [34, 1, 1])
