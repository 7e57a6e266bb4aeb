"""Deltas and new classes from the command line."""

from pathlib import Path

import numpy as np
from support import blobs, read_safetensors, write_model

FROZEN = "[hidden]\ntype = fully_connected\nunit = 16\ntrainable = false\n"
BASE = ["--weights", "base.safetensors"]
DELTA = ["--delta", "delta.safetensors"]


def write_table(path, class_count):
    names = ["owl", "pig", "ant"]
    rows = zip(*blobs(), strict=True)
    lines = [",".join([*map(str, x), names[k]]) for x, k in rows if k < class_count]
    Path(path).write_text("a,b,c,d,label\n" + "\n".join(lines))
    return path


def test_a_class_is_added_on_top_of_a_delta(tool):
    model = write_model(outputs=2, hidden=FROZEN, model="epochs = 10")
    tool.run("export", model, "--initial", "--seed", 7, "--output", "base.safetensors")
    save = ["--save-delta", "delta.safetensors"]
    tool.run("train", model, *BASE, "--data", write_table("two.csv", 2), *save)
    three = ["--data", write_table("three.csv", 3)]
    tool.run("train", model, *BASE, *DELTA, *three, "--add-class", "ant", *save)

    tensors, _ = read_safetensors("delta.safetensors")
    assert {name: x.shape for name, x in tensors.items()} == {
        "out.weight": (3, 16),
        "out.bias": (3,),
    }
    assert tool.json("eval", model, *BASE, *DELTA, *three)[0]["accuracy"] == 1
    assert "another base model" in tool.error("eval", model, *DELTA, *three)


def test_a_delta_never_replaces_its_base(tool):
    model = write_model(hidden=FROZEN)
    tool.run("export", model, "--initial", "--output", "base.safetensors")
    before, _ = read_safetensors("base.safetensors")
    samples = ["--data", write_table("three.csv", 3)]
    message = tool.error("train", model, *BASE, *samples, "--save-delta", "base.safetensors")
    assert "would replace the weights that were loaded" in message
    np.testing.assert_equal(read_safetensors("base.safetensors")[0], before)
