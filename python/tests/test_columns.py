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


def test_so_may_the_columns_of_labels(tmp_path):
    x = np.random.default_rng(0).normal(size=(40, 3))
    y = pd.DataFrame({"low": x[:, 0] - 5, "high": x[:, 1] + 5})
    ini = INI.replace("unit = 1", "unit = 2")
    first = nntrainer.Model.from_string(ini)
    history = first.fit(x, y, valid=(x, y[["high", "low"]]), epochs=40)
    assert history[-1].valid_loss < 1e-6
    first.save(tmp_path / "w.safetensors")

    model = nntrainer.Model.from_string(ini)
    model.load(tmp_path / "w.safetensors")
    assert model.evaluate(x, y[["high", "low"]]).loss < 1e-6
    with pytest.raises(nntrainer.Error, match="no column low"):
        model.evaluate(x, y.rename(columns={"low": "other"}))


def test_one_hot_columns_follow_the_classes():
    ini = INI.replace("unit = 1", "unit = 2\nactivation = softmax").replace("mse", "cross")
    model = nntrainer.Model.from_string(ini, {"train_set.classes": "yes, no"})
    x = np.random.default_rng(0).normal(size=(40, 3))
    model.fit(x, pd.get_dummies(np.where(x[:, 0] > 0, "yes", "no")), epochs=40)
    assert model.predict([[3, 0, 0], [-3, 0, 0]]).argmax(axis=1).tolist() == [0, 1]


def test_words_and_gaps_in_a_frame_mean_what_they_do_in_a_file(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"room": ["hall", "attic"] * 20, "light": random.integers(9, size=40) / 4})
    frame.loc[3, "light"] = None
    y = pd.Series(random.integers(9, size=40), name="heat")
    frame.assign(heat=y).to_csv(tmp_path / "rooms.csv", index=False)
    ini = INI.replace("true", "true\nmissing = mean")
    from_file, from_frame = nntrainer.Model.from_string(ini), nntrainer.Model.from_string(ini)
    from_file.fit(tmp_path / "rooms.csv")
    from_frame.fit(frame, y)
    expected = from_file.predict(tmp_path / "rooms.csv")
    for model in (from_file, from_frame):
        for given in (frame, frame[["light", "room"]].astype({"room": "category"})):
            np.testing.assert_equal(model.predict(given), expected)
