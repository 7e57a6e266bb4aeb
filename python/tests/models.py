"""A small model with batch norm, and samples that it can learn."""

import numpy as np

import nntrainer

INI = """
[model]
loss = cross
batch_size = 16
threads = 1
[optimizer]
type = sgd
learning_rate = 0.1
[conv]
type = conv2d
input_shape = 2:4:3
filters = 5
kernel_size = 2,3
[norm]
type = batch_normalization
momentum = 0.5
flatten = true
[head]
type = fully_connected
unit = 3
activation = softmax
"""


def make_model(settings=None):
    return nntrainer.Model.from_string(INI, settings)


def make_samples(count, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=count)
    x = random.standard_normal((count, 2, 4, 3), np.float32)
    x[np.arange(count), 0, y] += 4
    return x, y
