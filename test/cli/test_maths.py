"""What a careful user would get, in the user's own units."""

from pathlib import Path

import numpy as np
import pytest
from support import blobs, read_safetensors, write_model, write_named_table

ARRAYS = ["--data", "x.npy", "--labels", "y.npy"]
SAVE = ["--save", "w.safetensors"]
WEIGHTS = ["--weights", "w.safetensors"]
RANDOM = np.random.default_rng


def write(loss, layers, rate=0.02, train_set=""):
    Path("model.ini").write_text(
        f"[model]\nloss = {loss}\nbatch_size = 16\n[optimizer]\ntype = adam\n"
        f"learning_rate = {rate}\n[train_set]\n{train_set}\n{layers}\n"
    )


def save(x, y):
    np.save("x.npy", x)
    np.save("y.npy", y)


def predict(tool, *options, model="model.ini"):
    tool.run("predict", model, "--data", "x.npy", "--output", "out.npy", *options)
    return np.load("out.npy")


def test_a_split_of_windows_has_each_class_on_both_sides_and_no_row_on_both(tool):
    write_model("1:4:4", train_set="window = 4\nvalid_split = 0.25\nstandardize = true")
    classes = np.repeat([0, 1, 2], [43, 40, 20])
    rows = np.eye(4)[classes]
    rows[:, 3] = np.arange(len(rows))
    write_named_table("t.csv", rows, classes)
    last = tool.json("train", "model.ini", "--data", "t.csv", "--epochs", 20, *SAVE)[-1]
    assert last["valid_accuracy"] == 1
    # Windows go by their last row. Those for validation end in rows 33-42, 73-82 and 98-102.
    ends = np.r_[3:30, 46:70, 86:95]
    stored = read_safetensors("w.safetensors")[1]["nntrainer.preprocessing"]
    mean = float(stored.split('"mean":[')[1].split("]")[0].split(",")[3])
    assert mean == pytest.approx(ends.mean() - 1.5)


def test_a_random_split_leaves_a_rare_class_to_train_on(tool):
    write_model(train_set="valid_split = 0.8")
    classes = np.r_[np.arange(19) % 2, 2]
    save(3 * np.eye(4, dtype="f4")[classes], classes)
    for seed in range(5):
        tool.run("train", "model.ini", *ARRAYS, "--epochs", 40, "--seed", seed, *SAVE)
        np.testing.assert_array_equal(predict(tool, *WEIGHTS).argmax(1), classes)


@pytest.mark.parametrize("count", [17, 18, 19])
def test_a_short_last_batch_does_not_spoil_batch_norm(tool, count):
    write("mse", "[n]\ntype = batch_normalization\ninput_shape = 4\nmomentum = 0.9", rate=0)
    x = RANDOM(0).normal(5, 2, (count, 4)).astype("f4")
    save(x, x)
    tool.run("train", "model.ini", *ARRAYS, "--epochs", 60, *SAVE)
    variance = read_safetensors("w.safetensors")[0]["n.running_var"]
    # Of batches that leave out up to 3 of the 19 samples.
    assert np.mean(variance / x.var(0)) == pytest.approx(1, abs=0.1)
    assert "batch_size of 2" in tool.error("train", "model.ini", *ARRAYS, "--batch-size", 1)


@pytest.mark.parametrize("activation", ["softmax", "sigmoid"])
@pytest.mark.parametrize("repeated", [False, True])
def test_a_final_activation_of_a_backbone_is_applied_once(tool, activation, repeated):
    write(
        "cross",
        f"[o]\ntype = fully_connected\ninput_shape = 4\nunit = 3\nactivation = {activation}",
    )
    save(*blobs())
    tool.run("train", "model.ini", *ARRAYS, *SAVE)
    tool.run("export", "model.ini", *WEIGHTS, "--output", "net.onnx")
    loss, chances = (
        tool.json("eval", "model.ini", *ARRAYS, *WEIGHTS)[0]["loss"],
        predict(tool, *WEIGHTS),
    )
    write("cross", "[net]\nbackbone = net.onnx\n" + f"activation = {activation}" * repeated)
    for model in ("model.ini", "net.onnx"):
        assert tool.json("eval", model, *ARRAYS)[0]["loss"] == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(predict(tool, "--set", "model.loss="), chances, atol=1e-6)


def test_several_labels_are_each_scored_at_one_half(tool):
    write("cross", "[same]\ntype = activation\ninput_shape = 5\nactivation = sigmoid")
    logits, labels = RANDOM(0).normal(size=(50, 5)), RANDOM(1).integers(0, 2, (50, 5))
    save(logits, labels)
    score = tool.json("eval", "model.ini", *ARRAYS)[0]
    assert score["accuracy"] == pytest.approx(np.mean((logits > 0) == labels))


@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_standardize_scales_the_labels_of_a_regression(tool, size):
    write(
        "mse", "[o]\ntype = fully_connected\ninput_shape = 3\nunit = 2", train_set="standardize = 1"
    )
    x = RANDOM(0).uniform(0, 100, (64, 3))
    y = size * (
        50 + x @ [[1, 0.001], [-2, 0.002], [3, 0]] + RANDOM(1).normal(0, [5, 0.005], (64, 2))
    )
    save(x, y)
    last = tool.json("train", "model.ini", *ARRAYS, "--epochs", 150, *SAVE)[-1]
    design = np.c_[x, np.ones(64)]
    least = np.mean((design @ np.linalg.lstsq(design, y, rcond=None)[0] - y) ** 2, axis=0)
    answers = predict(tool, *WEIGHTS)
    errors = np.mean((answers - y) ** 2, axis=0)
    assert np.all(errors < 2 * least)
    score = tool.json("eval", "model.ini", *ARRAYS, *WEIGHTS)[0]
    assert score["loss"] == pytest.approx(errors.mean(), rel=1e-3)
    assert least.mean() / 2 < last["loss"] < 2 * least.mean()
    tool.run("export", "model.ini", *WEIGHTS, "--output", "m.onnx")
    np.testing.assert_allclose(predict(tool, model="m.onnx"), answers, atol=1e-3 * size)
    assert read_safetensors("w.safetensors")[1]["nntrainer.version"] == "2"


@pytest.mark.parametrize("form", ["table", "float64", "int64"])
def test_a_column_far_from_zero_keeps_its_digits(tool, form):
    write_model(train_set="standardize = true")
    x, y = blobs()
    x = np.round(10 * x.astype("f8"))

    def answers(offset):
        moved = x + [offset, 0, 0, 0]
        save(moved.astype("i8" if form == "int64" else "f8"), y)
        data = ["--data", write_named_table("t.csv", moved, y)] if form == "table" else ARRAYS
        tool.run("train", "model.ini", *data, *SAVE)
        return predict(tool, *WEIGHTS)

    np.testing.assert_allclose(answers(0), answers(1.7e9), atol=1e-5)
    assert "lose its digits" in tool.error("export", "model.ini", *WEIGHTS, "--output", "m.onnx")


def test_the_best_regression_is_the_one_with_the_lowest_loss(tool):
    write("mse", "[o]\ntype = fully_connected\ninput_shape = 1\nunit = 1", rate=0.1)
    # On its way from 0 to the mean, the output passes the commonest label.
    save(np.zeros((16, 1)), np.r_[[2.0] * 12, [18.0] * 4])
    valid = ["--valid", "x.npy", "--valid-labels", "y.npy"]
    best = ["--set", "model.save_best_path=w.safetensors"]
    epochs = tool.json("train", "model.ini", *ARRAYS, *valid, *best, "--epochs", 60)
    score = tool.json("eval", "model.ini", *ARRAYS, *WEIGHTS)[0]
    assert score["loss"] == min(epoch["valid_loss"] for epoch in epochs)


def test_a_run_that_cannot_learn_is_refused(tool):
    command = ["train", write_model(), *ARRAYS]
    x, y = blobs()
    save(x, y)
    assert "nothing in the model trains" in tool.error(*command, "--set", "out.trainable=false")
    assert "use sigmoid" in tool.error(*command, "--set", "out.unit=1")
    save(x, 2 * np.eye(3)[y] - 1)
    assert "holds -1" in tool.error(*command)


def test_normalization_uses_the_range_of_training_unless_the_weights_have_none(tool):
    command = ["train", write_model(), *ARRAYS, "--set", "input.normalization=true"]
    x, y = blobs()
    save(x, y)
    tool.run(*command, *SAVE)
    tool.run(*command, "--save", "w.bin")
    np.save("x.npy", x[:5])
    raw = np.fromfile("w.bin", "f4")
    stored = read_safetensors("w.safetensors")[0]
    for name, weight, bias, seen in [
        ("w.safetensors", stored["out.weight"].T, stored["out.bias"], x),
        ("w.bin", raw[:12].reshape(4, 3), raw[12:], x[:5]),
    ]:
        odds = np.exp((x[:5] - seen.min()) / np.ptp(seen) @ weight + bias)
        answers = predict(tool, "--weights", name, *command[-2:])
        np.testing.assert_allclose(answers, odds / odds.sum(1, keepdims=True), atol=1e-6)
