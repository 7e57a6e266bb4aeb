"""What the weights know of their samples applies to arrays in memory too."""

import numpy as np
import pytest

import nntrainer

INI = """
[model]
loss = cross
batch_size = 8
{model}
[optimizer]
type = sgd
learning_rate = 0.1
[train_set]
standardize = true
missing = mean
[steps]
type = gru
input_shape = 1:-1:2
unit = 4
trainable = false
[out]
type = fully_connected
unit = 2
activation = softmax
"""


def recordings():
    """With a gap in each, and padding behind every other one."""
    y = np.arange(16) % 2
    x = np.random.default_rng(0).normal(5 + y[:, None, None], 1, (16, 6, 2))
    x[:, 1, 0] = x[::2, 4:] = np.nan
    return x, y


def test_a_step_mends_scales_and_pads_as_fit_did(tmp_path):
    x, y = recordings()
    first = nntrainer.Model.from_string(INI.format(model=""))
    first.fit(x, y, save=tmp_path / "w.safetensors")
    mended = x[:1, :4].copy()
    mended[0, 1, 0] = np.nanmean(x[..., 0])
    losses = []
    for given in (x[:1], mended):
        model = nntrainer.Model.from_string(INI.format(model=""))
        model.load(tmp_path / "w.safetensors")
        np.testing.assert_allclose(model.predict(given)[0], first.predict(x)[0], atol=1e-6)
        losses.append(model.train_step(given, y[:1]))
    assert losses[0] == pytest.approx(losses[1])


def test_rejection_is_a_last_output():
    x, y = recordings()
    model = nntrainer.Model.from_string(INI.format(model="reject = 0.25"))
    model.fit(x, y)
    chances, rejected = model.predict_all(np.r_[x, 50 * x[:1]])
    assert len(chances) == 17 and rejected[:16].sum() <= 4 and rejected[16] == 1


def test_a_step_cannot_count_classes():
    model = nntrainer.Model.from_string(
        INI.format(model="class_weights = balanced").replace("standardize = true", "")
    )
    with pytest.raises(nntrainer.Error, match="needs all the samples"):
        model.train_step(np.ones((2, 3, 2)), [0, 1])
