"""The resident size of the whole process, at the smallest budget that it accepts."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import PROGRAM, peak_kib, write_model, write_named_table

pytestmark = pytest.mark.skipif(
    bool(os.environ.get("NNTRAINER_SANITIZED")), reason="sanitisers take memory of their own"
)

ARRAYS = ["--data", "x.npy", "--labels", "y.npy"]
WEIGHTS = ["--weights", "w.safetensors"]
WHOLE_RUN = ["--epochs", 2, "--valid-split", 0.3, "--keep-best", "--checkpoint", "run.ckpt"]
POOL = "[pool]\ntype = pooling2d\npooling = global_average"


def assert_keeps_budget(*command, spare=0):
    """Raises the budget as each refusal says, and then runs with `spare` KiB more."""
    budget = 1024
    for _ in range(5):
        result, peak = peak_kib(PROGRAM, *command, "--memory-budget", f"{budget}K")
        if result.returncode == 0:
            assert peak <= budget
            return
        smallest = re.search(r"that works is (\d+)K", result.stderr)
        more = re.search(r"(\d+)K more", result.stderr)
        assert smallest or more, result.stderr
        budget = spare + (int(smallest[1]) if smallest else budget + int(more[1]))
    pytest.fail(f"the advised budgets do not work: {result.stderr}")


def assert_whole_job_keeps_budget(data, spare=0):
    assert_keeps_budget("train", "model.ini", *data, *WHOLE_RUN, "--save", WEIGHTS[1], spare=spare)
    assert_keeps_budget("eval", "model.ini", *data, *WEIGHTS)
    assert_keeps_budget("predict", "model.ini", *data[:2], *WEIGHTS)
    for name in ("out.onnx", "out.safetensors"):
        assert_keeps_budget("export", "model.ini", *WEIGHTS, "--output", name)


def save_samples(*shape):
    np.save("x.npy", np.random.default_rng(0).random((27, *shape)))
    np.save("y.npy", np.arange(27) % 3)


def layers(count, keys):
    return "".join(f"[layer{k}]\n{keys}\n" for k in range(count))


@pytest.mark.parametrize(
    ("shape", "hidden"),
    [
        ((3, 48, 48), layers(3, "type = conv2d\nfilters = 32\nkernel_size = 3\nactivation = relu")),
        ((1, 4, 16), layers(100, "type = layer_normalization\naxis = 3\nactivation = mish")),
        ((1, 100, 8), layers(2, "type = lstm\nunit = 32\nreturn_sequences = true")),
        ((3, 300, 300), POOL),
    ],
    ids=["convolutions", "deep", "recurrent", "large samples"],
)
def test_an_ini_model(tool, shape, hidden):
    write_model(":".join(map(str, shape)), hidden=hidden)
    save_samples(*shape)
    assert_whole_job_keeps_budget(ARRAYS)


@pytest.mark.parametrize("spare", [0, 4096], ids=["tight", "room for features"])
def test_an_onnx_backbone(tool, spare):
    wide = layers(3, "type = conv2d\nfilters = 384\nkernel_size = 3\npadding = same")
    base = write_model("384:4:4", 64, hidden=wide, path="base.ini")
    tool.run("export", base, "--initial", "--output", "net.onnx")
    Path("model.ini").write_text(
        "[model]\nloss = cross\nbatch_size = 8\n[optimizer]\ntype = adam\n[net]\n"
        "backbone = net.onnx\n[out]\ntype = fully_connected\nunit = 3\nactivation = softmax\n"
    )
    save_samples(384, 4, 4)
    assert_whole_job_keeps_budget(ARRAYS, spare)


def test_a_progressive_photo(tool):
    write_model("3:32:32", 2, hidden=POOL)
    for name in "ab":
        os.makedirs(f"photos/{name}")
        Image.new("RGB", (3000, 2000), "red").save(f"photos/{name}/1.jpg", progressive=True)
        Image.new("RGB", (3000, 2000), "blue").save(f"photos/{name}/2.jpg")
    assert_whole_job_keeps_budget(["--data", "photos"])


@pytest.mark.parametrize(("width", "standardize"), [(5000, "false"), (20000, "true")])
def test_a_wide_table(tool, width, standardize):
    with open(write_model(str(width)), "a") as model:
        model.write(f"\n[train_set]\nstandardize = {standardize}\n")
    header = ",".join(f"column_{k}" for k in range(width + 1))
    rows = np.random.default_rng(0).random((27, width)).round(4)
    assert_whole_job_keeps_budget(
        ["--data", write_named_table("t.csv", rows, np.arange(27) % 3, header)]
    )
