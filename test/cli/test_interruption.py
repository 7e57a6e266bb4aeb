"""Kills, signals, full disks and runs that collide."""

import contextlib
import os
import pty
import random
import resource
import signal
import time
from pathlib import Path

import pytest
from support import blobs, read_safetensors, write_dat, write_model

HIDDEN = """
[wide]
type = fully_connected
unit = 32
disable_bias = true
[norm]
type = batch_normalization
activation = relu
[drop]
type = dropout
dropout_rate = 0.3
"""
TRAIN = ["train", "model.ini", "--data", "train.dat"]
RESUMABLE = [*TRAIN, "--checkpoint", "run.ckpt", "--checkpoint-every", 1]
ENDLESS = ["--epochs", 1_000_000]


@pytest.fixture(autouse=True)
def files(tool):
    write_model(hidden=HIDDEN, train_set="valid_split = 0.2\nstandardize = true")
    write_dat("train.dat", *blobs(75))


def position():
    """The checkpoint's (epochs, steps)."""
    if not Path("run.ckpt").exists():
        return 0, 0
    metadata = read_safetensors("run.ckpt")[1]
    return int(metadata["nntrainer.training.epoch"]), int(metadata["nntrainer.training.step"])


@contextlib.contextmanager
def running(tool, *arguments):
    """A run that has saved at least one more step. It is killed at the end if it still lives."""
    before, deadline = position(), time.monotonic() + 120
    with open(os.devnull, "w") as nowhere, tool.start(*arguments, stdout=nowhere) as process:
        try:
            while position() == before:
                assert process.poll() is None, process.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.002)
            yield process
        finally:
            process.kill()


def assert_resumes_exactly(tool, *options):
    ending = [*options, "--epochs", position()[0] + 2]
    resumed = tool.json(*RESUMABLE, *ending, "--save", "resumed.safetensors")
    straight = tool.json(*TRAIN, *ending, "--save", "straight.safetensors", "--checkpoint", "other")
    assert resumed == straight[-2:]
    assert Path("resumed.safetensors").read_bytes() == Path("straight.safetensors").read_bytes()
    assert Path("run.ckpt").read_bytes() == Path("other").read_bytes()
    assert not [name for name in os.listdir() if name.startswith(".")]


def test_fifty_kills_change_no_bit(tool):
    chance, during_saves = random.Random(7), 0
    for kill in range(50):
        options = ["--keep-best", "--threads", chance.randint(1, 3)]
        with running(tool, *RESUMABLE, *ENDLESS, *options) as process:
            time.sleep(chance.uniform(0, 0.005))
            while kill % 2 and not Path(".run.ckpt.partial").exists():
                assert process.poll() is None
        during_saves += Path(".run.ckpt.partial").exists()
        assert len(os.listdir()) <= 5
    assert during_saves >= 5
    assert_resumes_exactly(tool, "--keep-best")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_step_and_saves(tool, number):
    command = [*TRAIN, "--checkpoint", "run.ckpt", *ENDLESS, "--save", "w.safetensors"]
    with running(tool, *command) as process:
        process.send_signal(number)
        assert process.wait(120) == 128 + number
    checkpoint = read_safetensors("run.ckpt")[0]
    for name, array in read_safetensors("w.safetensors")[0].items():
        assert array.tobytes() == checkpoint[name].tobytes()
    assert_resumes_exactly(tool)


def test_a_second_run_on_one_checkpoint_is_refused(tool):
    with running(tool, *RESUMABLE, *ENDLESS):
        assert "another run is using" in tool.error(*RESUMABLE, *ENDLESS)
    assert_resumes_exactly(tool)


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        (["--set", "wide.unit=16"], "[wide] unit was 32 and is now 16"),
        (["--set", "drop.dropout_rate=0.5"], "[drop] dropout_rate was 0.3 and is now 0.5"),
        (["--set", "optimizer.type=sgd"], "[optimizer] type was adam and is now sgd"),
        (["--batch-size", 4], "batch_size was 8 and is now 4"),
        (["--seed", 1], "seed was 0 and is now 1"),
        (["--set", "train_set.path=edited.dat"], "data was"),
    ],
)
def test_a_checkpoint_of_another_run_is_refused_with_the_difference(tool, change, difference):
    inputs, classes = blobs(75)
    inputs[70, 3] += 1
    write_dat("edited.dat", inputs, classes)
    tool.run(*RESUMABLE)
    before = Path("run.ckpt").read_bytes()
    assert difference in tool.error(*RESUMABLE, "--epochs", 2, *change)
    assert Path("run.ckpt").read_bytes() == before


def test_moved_data_and_respelt_values_are_no_difference(tool):
    tool.run(*RESUMABLE)
    os.rename("train.dat", "moved.dat")
    changes = ["--set", "train_set.path=moved.dat", "--set", "optimizer.learning_rate=5e-2"]
    assert [line["epoch"] for line in tool.json(*RESUMABLE, "--epochs", 2, *changes)] == [2]


def test_weights_are_not_taken_for_a_checkpoint(tool):
    tool.run(*TRAIN, "--save", "w.safetensors")
    assert "no run" in tool.error(*TRAIN, "--checkpoint", "w.safetensors")
    both = ["--checkpoint", "x.safetensors", "--save", "./x.safetensors"]
    assert "would replace the checkpoint" in tool.error(*TRAIN, *both)


@pytest.mark.parametrize(
    "destination",
    [
        ["--save", "missing/w.safetensors"],
        ["--save", "folder.bin"],
        ["--save", "w.pickle"],
        ["--checkpoint", "missing/c"],
        ["--plot", "missing/curves.svg"],
        ["--set", "model.save_path=missing/w.bin"],
    ],
)
def test_an_unwritable_destination_fails_before_the_first_step(tool, destination):
    Path("folder.bin").mkdir()
    result = tool.run(*TRAIN, *destination, status=1)
    assert destination[1].split("=")[-1] in result.stderr and not result.stdout


@pytest.mark.parametrize("option", ["--save", "--checkpoint"])
def test_a_full_disk_is_an_error_and_the_previous_file_survives(tool, option):
    tool.run(*TRAIN, option, "f.safetensors")
    before, names = Path("f.safetensors").read_bytes(), sorted(os.listdir())
    limits = {resource.RLIMIT_FSIZE: len(before) // 2}
    message = tool.error(*TRAIN, option, "f.safetensors", "--epochs", 2, limits=limits)
    assert "f.safetensors: cannot write" in message
    assert (Path("f.safetensors").read_bytes(), sorted(os.listdir())) == (before, names)


def test_a_terminal_gets_a_progress_bar(tool):
    ours, theirs = pty.openpty()
    tool.run(*TRAIN, stderr=theirs)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "epoch 1/1 [" in shown and "samples/s" in shown and "left" in shown
    assert "samples/s" not in tool.run(*TRAIN).stderr
