"""The core alone, without its optional libraries."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from support import PROGRAM

CORE = PROGRAM.parents[1] / "nntrainer/libnntrainer.so"
MODEL = """
[model]
loss = mse
batch_size = 4
[optimizer]
type = sgd
learning_rate = 0.1
[out]
type = fully_connected
input_shape = 1:1:2
unit = 1
"""


@pytest.fixture
def bare(tool, tmp_path):
    """Runs the tool on a copy of the core that has no neighbours."""
    if not CORE.exists():
        pytest.skip("a static build holds every library")
    shutil.copy(CORE, tmp_path)
    (tmp_path / "m.ini").write_text(MODEL)
    environment = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path)}
    return lambda *arguments: subprocess.run(
        [PROGRAM, *arguments], env=environment, capture_output=True, text=True, check=False
    )


def test_the_core_trains_and_needs_no_decoder(bare):
    np.arange(12, dtype="<f4").reshape(4, 3).tofile("d.dat")
    assert bare("train", "m.ini", "--data", "d.dat", "--save", "w.safetensors").returncode == 0
    assert bare("predict", "m.ini", "--data", "d.dat", "--weights", "w.safetensors").returncode == 0
    needed = subprocess.check_output(["readelf", "-d", CORE], text=True)
    for name in ("libz.", "libcsv", "libpng", "libjpeg", "libexif", "libpcre2", "libnntrainer-"):
        assert name not in needed


@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("d.csv", "tables"),
        ("d.npy", "arrays"),
        ("d.npz", "archives"),
        ("d.png", "images"),
        ("d.wav", "audio"),
        ("m.onnx", "import"),
        ("m.gguf", "language"),
    ],
)
def test_a_missing_library_is_named(bare, tmp_path, name, library):
    (tmp_path / name).write_text("1,2,3\n")
    ran = bare("check", name) if name.startswith("m.") else bare("train", "m.ini", "--data", name)
    assert ran.returncode == 1
    assert f"need libnntrainer-{library}.so" in ran.stderr


def test_a_head_trains_without_the_library_of_its_statistics(bare):
    np.eye(4, dtype="<f4")[[2, 3]].tofile("d.dat")
    keys = ["model.loss=cross", "out.unit=2", "out.activation=softmax", "train_set.classes=да,нет"]
    train = ["train", "m.ini", "--data", "d.dat", *(f"--set={key}" for key in keys)]
    assert bare(*train).returncode == 0
    assert "need libnntrainer-classes.so" in bare(*train, "--set", "model.reject=0.1").stderr


def test_eight_bits_need_their_library_only_for_a_frozen_matrix(bare):
    assert bare("check", "m.ini", "--precision", "int8").returncode == 0
    ran = bare("check", "m.ini", "--precision", "int8", "--set", "out.lora_rank=1")
    assert "need libnntrainer-precision.so" in ran.stderr
