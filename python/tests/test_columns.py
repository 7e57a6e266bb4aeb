"""Data frames are matched by the names of their columns."""

import numpy as np
import pandas as pd
import pytest

import nntrainer

INI = """
[model]
loss = mse
batch_size = 8
[optimizer]
type = sgd
learning_rate = 0.1
[train_set]
standardize = true
[out]
type = fully_connected
input_shape = 3
unit = 1
"""


def test_columns_may_move_but_not_change_their_names(tmp_path):
    x = np.random.default_rng(0).normal([0, 0, 1.7e9], size=(40, 3))
    y = (x - [0, 0, 1.7e9]) @ [1, 2, 3]
    frame = pd.DataFrame(x, columns=["a", "b", "time"])
    moved = frame[["time", "a", "b"]].assign(note="text")
    first = nntrainer.Model.from_string(INI)
    history = first.fit(frame, y, valid=(moved, y), epochs=30, save=tmp_path / "w.safetensors")
    assert history[-1].valid_loss < 1e-6

    model = nntrainer.Model.from_string(INI)
    model.load(tmp_path / "w.safetensors")
    for given in (x, pd.DataFrame(x), moved):
        np.testing.assert_allclose(model.predict(given).ravel(), y, atol=1e-3)
    with pytest.raises(nntrainer.Error, match="no column b"):
        model.predict(frame.rename(columns={"b": "other"}))
