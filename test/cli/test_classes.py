"""What the statistics of each class are for: new classes without old samples, and rejection."""

from pathlib import Path

import numpy as np
import pytest
from recorded import write_table
from support import read_safetensors, write_ini

NAMES = ["cat", "dog", "fish", "rabbit", "zebra"]
# Classes differ by little beside what they vary by together, as photos do with the light.
CENTRES = 1 + 1.5 * np.eye(5, 12)


def write_samples(path, counts, seed=0):
    random = np.random.default_rng([seed, *counts])
    rows = [
        [*(CENTRES[k] + random.normal(0, 0.2, 12) + random.normal(0, 0.3)).round(3), NAMES[k]]
        for k, count in enumerate(counts)
        for _ in range(count)
    ]
    return write_table(path, rows)


def trained(tool, trainable="false", keys="", *options):
    write_ini(
        model=f"loss=cross epochs=30 batch_size=16 {keys}",
        optimizer="type=adam learning_rate=0.01",
        features=f"type=fully_connected input_shape=12 unit=48 activation=relu trainable={trainable}",
        head="type=fully_connected unit=3 activation=softmax",
    )
    old = write_samples("old.csv", [100] * 3)
    tool.run("train", "model.ini", "--data", old, "--save", "w.safetensors", *options)
    return ["model.ini", "--weights", "w.safetensors"]


def recalls(tool, use, classes):
    (scores,) = tool.json("eval", *use, "--data", write_samples("test.csv", [200] * classes, 1))
    return np.array([each["correct"] / each["samples"] for each in scores["classes"]])


@pytest.mark.parametrize("old", [0, 2])
def test_classes_are_added_one_by_one_without_the_old_samples(tool, old):
    use = trained(tool)
    before = recalls(tool, use, 3)
    for number in [3, 4]:
        new = write_samples("new.csv", [old] + [0] * (number - 1) + [30])
        add = ["--add-class", NAMES[number], "--valid-split", 0.2, "--save", "w.safetensors"]
        tool.run("train", *use, "--data", new, *add)
    after = recalls(tool, use, 5)
    assert (after[:3] >= before - 0.03).all() and (after[3:] > 0.9).all()
    assert set(read_safetensors("w.safetensors")[0]) == {
        f"{layer}.{tensor}" for layer in ["features", "head"] for tensor in ["weight", "bias"]
    }


def test_a_rehearsing_run_resumes_to_the_same_bits(tool):
    train = ["train", *trained(tool), "--add-class", "rabbit"]
    train += ["--data", write_samples("new.csv", [0, 0, 0, 30])]
    tool.run(*train, "--epochs", 4, "--save", "whole.safetensors")
    for epochs in [2, 4]:
        tool.run(*train, "--epochs", epochs, "--checkpoint", "c", "--save", "resumed.safetensors")
    assert Path("whole.safetensors").read_bytes() == Path("resumed.safetensors").read_bytes()


def test_features_that_train_need_the_old_samples(tool):
    train = ["train", *trained(tool, "true"), "--add-class", "rabbit", "--data"]
    message = tool.error(*train, write_samples("new.csv", [0, 9, 0, 30]))
    assert "lack the old classes cat, fish" in message and "not frozen" in message
    tool.run(*train, write_samples("all.csv", [9, 9, 9, 30]))
    frozen = ["--set", "features.trainable=false"]
    assert "hold no statistics" in tool.error(*train, "new.csv", *frozen)


@pytest.mark.parametrize("trainable", ["false", "true"])
def test_reject_turns_away_its_share_of_the_known_and_more_of_the_unknown(tool, trainable):
    valid = write_samples("valid.csv", [100] * 3, 2)
    use = trained(tool, trainable, "reject=0.1", "--valid", valid)
    known = write_samples("known.csv", [400] * 3, 1)
    (scores,) = tool.json("eval", *use, "--data", known)
    # The threshold comes from 300 samples, so three standard errors are 0.05.
    assert scores["rejected"] == pytest.approx(0.1, abs=0.05)
    answers = [each["class"] for each in tool.json("predict", *use, "--data", known)]
    assert answers.count(None) / 1200 == pytest.approx(scores["rejected"])
    strangers = write_table(
        "far.csv", CENTRES[4] * 2 + np.random.default_rng(0).normal(size=(50, 12))
    )
    lines = tool.run("predict", *use, "--data", strangers).stdout.splitlines()
    assert lines[0] == "class,cat,dog,fish" and sum(line[0] == "," for line in lines) >= 45
    (fewer,) = tool.json("eval", *use, "--data", known, "--set", "model.reject=0.02")
    assert fewer["rejected"] < 0.06


def test_several_labels_at_once_have_no_statistics(tool):
    write_ini(model="loss=cross", head="type=fully_connected unit=2 activation=sigmoid")
    data = write_table("x.csv", [[0.5, 1, 1], [1.5, 0, 1], [2.5, 0, 0]])
    tool.run("train", "model.ini", "--data", data, "--save", "w.safetensors")
    assert "nntrainer.class_statistics" not in read_safetensors("w.safetensors")[1]


def test_reject_needs_the_statistics(tool):
    use = [*trained(tool, "true"), "--set", "model.reject=0.1", "--data", "old.csv"]
    assert "needs statistics of the classes" in tool.error("predict", *use)
    assert "no room for the statistics" in tool.error(
        "train", *use, "--set", "train_set.classes=cat,dog,fish", "--save", "w.bin"
    )
