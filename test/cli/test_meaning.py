"""The right weights answer, and stored weights and samples keep their meaning."""

from pathlib import Path

import numpy as np
import pytest
from support import blobs, read_safetensors, write_model, write_named_table

HIDDEN = "[mix]\ntype = fully_connected\nunit = 6\nactivation = tanh\n"
DATA = ["--data", "t.csv"]
TRAIN = ["train", "model.ini", *DATA]
WEIGHTS = ["--weights", "w.safetensors"]


@pytest.fixture(autouse=True)
def files(tool):
    write_model(hidden=HIDDEN)
    write_named_table("t.csv", *blobs())


def sets(*assignments):
    return [part for assignment in assignments for part in ("--set", assignment)]


def answers(tool, *options, model="model.ini"):
    return np.array([line["outputs"][0] for line in tool.json("predict", model, *DATA, *options)])


@pytest.mark.parametrize("key", ["save", "save_delta", "save_path", "checkpoint"])
def test_a_model_file_answers_with_its_result_and_not_its_start(tool, key):
    tool.run("export", "model.ini", "--initial", "--output", "start.safetensors")
    write_model(hidden=HIDDEN, model=f"weights = start.safetensors\n{key} = r.safetensors")
    assert "train first" in tool.error("eval", "model.ini", *DATA)
    tool.run(*TRAIN)
    result = answers(tool, "--delta" if key == "save_delta" else "--weights", "r.safetensors")
    np.testing.assert_array_equal(answers(tool), result)
    tool.run("export", "model.ini", "--output", "r.onnx")
    np.testing.assert_allclose(answers(tool, model="r.onnx"), result, atol=1e-6)
    assert np.abs(answers(tool, "--weights", "start.safetensors") - result).max() > 0.1


def test_continue_train_goes_on_from_save_path_and_not_from_the_start(tool):
    tool.run("export", "model.ini", "--initial", "--output", "start.safetensors")
    keys = "weights = start.safetensors\nsave_path = r.safetensors\ncontinue_train = true"
    write_model(hidden=HIDDEN, model=keys)
    tool.run(*TRAIN, "--epochs", 2)
    assert [line["epoch"] for line in tool.json(*TRAIN, "--epochs", 3)] == [3]


def test_seeded_weights_answer_only_on_request(tool):
    for name in ("out.onnx", "out.safetensors", "out.bin"):
        assert "no weights" in tool.error("export", "model.ini", "--output", name)
        assert not Path(name).exists()
    tool.run(*TRAIN, "--save", "w.safetensors")
    wider = [*WEIGHTS, "--partial", *sets("out.unit=4")]
    for command in ("predict", "eval"):
        assert "out.weight" in tool.error(command, "model.ini", *DATA, *wider)


def test_a_checkpoint_belongs_to_its_start(tool):
    for seed in (1, 2):
        tool.run(*TRAIN, "--seed", seed, "--save", f"{seed}.safetensors")
    run = [*TRAIN, "--checkpoint", "run.ckpt"]
    tool.run(*run, "--weights", "1.safetensors")
    assert "other weights" in tool.error(*run, "--epochs", 2, "--weights", "2.safetensors")
    in_place = ["--weights", "1.safetensors", "--save", "1.safetensors"]
    for epochs in (2, 3, 4):
        assert len(tool.json(*run, *in_place, "--epochs", epochs)) == 1
    assert len(tool.json(*run, "--epochs", 5)) == 1


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        ([], ["train_set.classes=cat,ant,bee"], "classes"),
        ([], ["train_set.standardize=true"], "standardize"),
        ([], ["train_set.mean=1"], "mean"),
        (["train_set.standardize=true"], ["train_set.mean=0", "train_set.std=1"], "mean"),
        (["train_set.std=2"], ["train_set.std=3"], "std"),
        ([], ["mix.activation=relu"], "activation = tanh"),
        (["input.normalization=true"], [], "normalization"),
        (["mix.lora_rank=2", "mix.lora_alpha=32"], ["mix.lora_rank=2"], "lora_alpha = 32"),
    ],
)
def test_going_on_with_another_meaning_is_refused(tool, before, after, named):
    tool.run(*TRAIN, *sets(*before), "--save", "w.safetensors")
    assert named in tool.error(*TRAIN, *WEIGHTS, *sets(*after))
    tool.run(*TRAIN, *WEIGHTS, *sets(*before))


def test_what_keeps_the_meaning_may_change(tool):
    tool.run(*TRAIN, *sets("train_set.mean=1", "mix.lora_rank=2"), "--save", "w.safetensors")
    same = ["train_set.mean=1.0,1,1,1", "train_set.classes=ant,bee,cat", "mix.lora_rank=2"]
    harmless = ["mix.lora_alpha=2", "mix.activation=TANH", "out.weight_decay=0.1"]
    tool.run(*TRAIN, *WEIGHTS, *sets(*same, *harmless))
    logits = answers(tool, *WEIGHTS, *sets(*same, "out.activation=", "model.loss="))
    chances = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    np.testing.assert_allclose(answers(tool, *WEIGHTS, *sets(*same)), chances, atol=1e-6)


def test_partial_does_not_excuse_a_delta_from_its_base_or_its_scale(tool):
    lora = sets("mix.lora_rank=2")
    tool.run(*TRAIN, *lora, "--save-delta", "d.safetensors")
    predict = ["predict", "model.ini", *DATA, *lora, "--delta", "d.safetensors", "--partial"]
    tool.run(*predict)
    assert "another base" in tool.error(*predict, "--seed", 1)
    assert "lora_alpha" in tool.error(*predict, *sets("mix.lora_alpha=8"))


@pytest.mark.parametrize(
    ("header", "named"), [("p,q,r,s,kind", "in place"), ("a,b,c,d,id", "kind")]
)
def test_a_table_with_other_names_is_not_scored_by_position(tool, header, named):
    tool.run(*TRAIN, "--save", "w.safetensors")
    other = write_named_table("other.csv", *blobs(), header)
    assert named in tool.error("eval", "model.ini", *WEIGHTS, "--data", other)


def test_an_export_keeps_the_order_of_classes_and_the_names_of_columns(tool):
    order = sets("train_set.classes=cat,ant,bee", "train_set.standardize=true")
    tool.run(*TRAIN, *order, "--epochs", 10, "--save", "w.safetensors")
    tool.run("export", "model.ini", *WEIGHTS, "--output", "m.onnx")
    x, y = blobs()
    moved = write_named_table("moved.csv", x[:, ::-1], y, "d,c,b,a,kind")
    assert tool.json("eval", "m.onnx", "--data", moved)[0]["accuracy"] == 1


def test_byte_labels_are_judged_by_all_samples(tool):
    Path("model.ini").write_text(
        "[model]\nloss = cross\nbatch_size = 10\n[same]\ntype = activation\n"
        "input_shape = 1:3:3\nactivation = sigmoid\n"
    )
    logits = np.random.default_rng(0).normal(size=(100, 1, 3, 3)).astype("f4")
    mask = (logits > 0) & (np.arange(100) >= 90)[:, None, None, None]
    np.save("x.npy", logits)
    command = ["eval", "model.ini", "--data", "x.npy", "--labels", "y.npy"]
    for white in (1, 255):
        np.save("y.npy", (mask * white).astype("u1"))
        expected = np.mean(np.logaddexp(0, logits) - logits * mask)
        assert tool.json(*command)[0]["loss"] == pytest.approx(expected, rel=1e-5)
    np.save("y.npy", (mask * 3).astype("u1"))
    assert "bytes up to 3" in tool.error(*command)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (sets("out.engine=gpu"), "engine"),
        (["--valid", "t.csv", "--valid-split", 0.2], "valid_split"),
        ([*sets("train_set.window_stride=2")], "needs window"),
    ],
)
def test_a_request_that_would_be_ignored_is_refused(tool, options, named):
    assert named in tool.error(*TRAIN, *options)


def test_validation_samples_of_a_call_override_the_split_of_the_model_file(tool):
    tool.run(*TRAIN, "--valid", "t.csv", "--save", "w.safetensors")
    write_model(hidden=HIDDEN, train_set="valid_split = 0.5")
    tool.run(*TRAIN, "--valid", "t.csv", "--save", "again.safetensors")
    np.testing.assert_equal(*(read_safetensors(f"{n}.safetensors")[0] for n in ("w", "again")))
