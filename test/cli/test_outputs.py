"""No output destroys an input or another output, and a run keeps all that was asked."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from support import blobs, read_safetensors, write_dat, write_model, write_named_table

FROZEN = "[base]\ntype = fully_connected\nunit = 6\ntrainable = false"
TRAIN = ["train", "model.ini", "--data", "x.bin"]
WEIGHTS = ["--weights", "w.safetensors"]


@pytest.fixture(autouse=True)
def files(tool):
    write_model(hidden=FROZEN)
    write_dat("x.bin", *blobs())
    tool.run(*TRAIN, "--save", "w.safetensors", "--save-delta", "d.safetensors")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        [*TRAIN, "--save", "x.bin"],
        [*TRAIN, "--save", "hard.bin"],
        [*TRAIN, "--set", "model.save_path=model.ini"],
        [*TRAIN, "--plot", "samples.svg"],
        [*TRAIN, "--save", "f.safetensors", "--save-delta", "./f.safetensors"],
        [*TRAIN, "--save", "f.safetensors", "--checkpoint", "f.safetensors"],
        [*TRAIN, *WEIGHTS, "--plot", "weights.svg"],
        [*TRAIN, *WEIGHTS, "--partial", "--set", "out.unit=4", "--save", "w.safetensors"],
        [*TRAIN, "--delta", "d.safetensors", "--save", "d.safetensors"],
        [*TRAIN, *WEIGHTS, "--delta", "d.safetensors", "--save", "w.safetensors"],
        ["export", "model.ini", *WEIGHTS, "--output", "w.safetensors"],
        ["export", "model.ini", *WEIGHTS, "--only-trained", "--output", "w.safetensors"],
        ["predict", "model.ini", *WEIGHTS, "--data", "x.bin", "--output", "weights.csv"],
        ["check", "model.ini", "--plot", "model.ini"],
    ],
    ids=" ".join,
)
def test_an_output_onto_a_file_in_use_is_refused_before_any_work(tool, command):
    os.link("x.bin", "hard.bin")
    os.symlink("x.bin", "samples.svg")
    for name in ("weights.svg", "weights.csv"):
        os.symlink("w.safetensors", name)
    before = contents()
    result = tool.run(*command, status=1)
    assert "would replace" in result.stderr and not result.stdout
    assert contents() == before


@pytest.mark.parametrize("model", ["net.onnx", "top.ini"])
def test_an_export_spares_the_backbone(tool, model):
    tool.run("export", "model.ini", *WEIGHTS, "--output", "net.onnx")
    Path("top.ini").write_text("[model]\n[net]\nbackbone = net.onnx\n")
    assert "would replace" in tool.error("export", model, "--output", "net.onnx")


@pytest.mark.parametrize(
    ("load", "save", "name"),
    [("--weights", "--save", "w.safetensors"), ("--delta", "--save-delta", "d.safetensors")],
)
def test_training_goes_on_in_place(tool, load, save, name):
    before = read_safetensors(name)[0]["out.weight"]
    tool.run(*TRAIN, load, name, save, name)
    assert not np.array_equal(read_safetensors(name)[0]["out.weight"], before)


def test_save_best_path_needs_validation(tool):
    assert "save_best_path needs" in tool.error(*TRAIN, "--set", "model.save_best_path=b.bin")


@pytest.mark.parametrize("key", ["save", "save_path"])
def test_a_bin_file_is_refused_what_it_cannot_hold(tool, key):
    command = ["train", "model.ini", "--set", f"model.{key}=w.bin", "--epochs", 10]
    named = ["--data", write_named_table("t.csv", *blobs())]
    assert "class names" in tool.error(*command, *named)
    scaled = ["--data", "x.bin", "--set", "train_set.standardize=true"]
    assert "statistics" in tool.error(*command, *scaled)
    assert "were added" in tool.error(*command, *named, *WEIGHTS, "--add-class", "3")
    assert not Path("w.bin").exists()
    listed = ["--set", "train_set.classes=cat,bee,ant"]
    tool.run(*command, *named, *listed)
    answers = tool.json("predict", "model.ini", "--weights", "w.bin", *named, *listed)
    assert [answer["class"] for answer in answers[:3]] == ["ant", "bee", "cat"]


def test_continue_train_needs_a_file_that_holds_the_optimizer(tool):
    write_model(model="save_path = w.bin\ncontinue_train = true")
    momentum = ["--set", "optimizer.type=sgd", "--set", "optimizer.momentum=0.9"]
    assert "optimizer's state" in tool.error(*TRAIN, *momentum)


def test_test_samples_that_cannot_fit_are_refused_before_training(tool):
    np.save("wide.npy", np.zeros((5, 9)))
    np.save("y.npy", np.zeros(5))
    test = ["--set", "test_set.path=wide.npy", "--set", "test_set.labels=y.npy"]
    result = tool.run(*TRAIN, *test, status=1)
    assert "wide.npy" in result.stderr and not result.stdout


def interrupt(tool, number, *options):
    def heed():  # under nohup, the tests themselves start with SIGHUP ignored
        signal.signal(number, signal.SIG_DFL)

    with tool.start(*TRAIN, "--epochs", 10**6, *options, preexec_fn=heed) as process:
        process.stdout.readline()
        process.send_signal(number)
        process.communicate(timeout=120)
    assert process.returncode == 128 + number


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_the_old_result_and_its_own_work(tool, number):
    before = contents()
    interrupt(tool, number, "--save", "w.safetensors", "--save-delta", "new.safetensors")
    interrupt(tool, number, "--save", "w.safetensors")
    after = contents()
    assert before.items() <= after.items()
    assert sorted(map(str, after.keys() - before.keys())) == [
        "new.safetensors",
        "w.interrupted-2.safetensors",
        "w.interrupted.safetensors",
    ]
    tool.run("eval", "model.ini", "--weights", "w.interrupted.safetensors", "--data", "x.bin")


def test_a_checkpoint_holds_the_work_of_an_interrupted_run(tool):
    before = contents()
    interrupt(tool, signal.SIGTERM, "--save", "w.safetensors", "--checkpoint", "run.ckpt")
    assert contents() == before | {Path("run.ckpt"): Path("run.ckpt").read_bytes()}
