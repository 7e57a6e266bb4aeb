"""Each sequence layer loads the state_dict of PyTorch's own module and then agrees with it."""

from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

SAMPLES = 3


def sequence(module, x):
    return module(x[:, 0])[0][:, None]


def last_row(module, x):
    return sequence(module, x)[:, :, -1:]


def cell(module, x, hidden):
    return module(x.flatten(1), hidden.flatten(1))


def lstm_cell(module, x, hidden, memory):
    return module(x.flatten(1), (hidden.flatten(1), memory.flatten(1)))[0]


def elu_lstm(module, x):
    """PyTorch has no choice of activations, so its weights are applied by hand."""
    hidden = memory = x.new_zeros(SAMPLES, module.hidden_size)
    states = []
    for step in x[:, 0].unbind(1):
        sums = step @ module.weight_ih_l0.T + hidden @ module.weight_hh_l0.T
        i, f, g, o = (sums + module.bias_ih_l0 + module.bias_hh_l0).chunk(4, -1)
        gate, squash = nn.functional.hardsigmoid, nn.functional.elu
        memory = gate(f) * memory + gate(i) * squash(g)
        hidden = gate(o) * squash(memory)
        states.append(hidden)
    return torch.stack(states, 1)


def attend(module, query, key=None, value=None, mask=None, **options):
    inputs = [(query if x is None else x)[:, 0] for x in (query, key, value)]
    return module(*inputs, attn_mask=None if mask is None else mask.flatten(0, 1), **options)


def attended(module, *inputs):
    return attend(module, *inputs)[0]


def with_weights(module, *inputs):
    return torch.cat(attend(module, *inputs), -1)


def apply(module, x):
    return module(x)


def over_channels(module, x):
    return module(x.movedim(1, -1)).movedim(-1, 1)


def recurrent(kind, **options):
    return lambda: kind(4, 7, batch_first=True, **options)


def heads(**options):
    return lambda: nn.MultiheadAttention(6, 2, batch_first=True, **options)


WHOLE = "unit=7 return_sequences=true"
HEADS = "type=multi_head_attention num_heads=2"
JOIN = "[both] type=concat axis=3 input_layers=layer(0),layer(1)"
# The layer's keys, the shapes of its inputs, PyTorch's module, and how that is called.
CASES = [
    (f"type=rnn {WHOLE}", "1:5:4", recurrent(nn.RNN), sequence),
    (
        "type=rnn unit=7 hidden_state_activation=relu disable_bias=true",
        "1:5:4",
        recurrent(nn.RNN, nonlinearity="relu", bias=False),
        last_row,
    ),
    (f"type=gru {WHOLE}", "1:5:4", recurrent(nn.GRU), sequence),
    (
        f"type=lstm {WHOLE} bidirectional=true",
        "1:5:4",
        recurrent(nn.LSTM, bidirectional=True),
        sequence,
    ),
    (
        "type=lstm unit=7 bidirectional=true",
        "1:5:4",
        recurrent(nn.LSTM, bidirectional=True),
        last_row,
    ),
    (
        f"type=lstm {WHOLE} hidden_state_activation=elu recurrent_activation=hard_sigmoid",
        "1:5:4",
        recurrent(nn.LSTM),
        elu_lstm,
    ),
    ("type=rnncell unit=7", "1:1:4 1:1:7", lambda: nn.RNNCell(4, 7), cell),
    ("type=grucell unit=7", "1:1:4 1:1:7", lambda: nn.GRUCell(4, 7), cell),
    (
        "type=lstmcell unit=7 [hidden] type=identity",
        "1:1:4 1:1:7 1:1:7",
        lambda: nn.LSTMCell(4, 7),
        lstm_cell,
    ),
    (f"{HEADS} input_layers=x0,x0,x0", "1:5:6", heads(), attended),
    (f"{HEADS} disable_bias=true", "1:5:6 1:3:6 1:3:6 2:5:3", heads(bias=False), attended),
    (HEADS, "1:5:6 1:3:4 1:3:9", heads(kdim=4, vdim=9), attended),
    (
        f"{HEADS} return_attention_weight=before {JOIN}",
        "1:5:6 1:3:6 1:3:6 2:5:3",
        heads(),
        with_weights,
    ),
    ("type=layer_normalization axis=3,2", "2:3:5", lambda: nn.LayerNorm((3, 5), 1e-3), apply),
    ("type=layer_normalization axis=1", "4:3:5", lambda: nn.LayerNorm(4, 1e-3), over_channels),
    ("type=rms_norm", "2:3:5", lambda: nn.RMSNorm(5, 1e-3), apply),
]


def write_model(keys, shapes):
    names = ",".join(f"x{k}" for k in range(len(shapes)))
    words = f"[model] loss=mse batch_size={SAMPLES} input_layers={names}"
    words += " [optimizer] type=sgd learning_rate=1"
    for k, shape in enumerate(shapes):
        words += f" [x{k}] type=input input_shape={shape}"
    wiring = "" if "input_layers" in keys.split("[")[0] else f"input_layers={names}"
    Path("model.ini").write_text("\n".join(f"{words} [layer] {wiring} {keys}".split()))


@pytest.mark.parametrize(("keys", "shapes", "make", "call"), CASES, ids=[row[0] for row in CASES])
def test_output_and_gradients(tool, keys, shapes, make, call):
    torch.manual_seed(0)
    write_model(keys, shapes.split())
    module = make()
    for parameter in module.parameters():
        nn.init.uniform_(parameter, -0.7, 0.7)
    save_file(module.state_dict(prefix="layer."), "before.safetensors")
    inputs = [torch.randn(SAMPLES, *map(int, shape.split(":"))) for shape in shapes.split()]
    expected = call(module.double(), *(x.double() for x in inputs))
    label = torch.randn(expected.shape)
    torch.cat([x.flatten(1) for x in (*inputs, label)], 1).numpy().tofile("batch.dat")
    nn.functional.mse_loss(expected, label.double()).backward()

    files = ("model.ini", "--weights", "before.safetensors", "--data", "batch.dat")
    tool.run("predict", *files, "--output", "y.f32")
    assert np.fromfile("y.f32", np.float32) == pytest.approx(expected.detach().ravel(), abs=1e-5)
    tool.run("train", *files, "--save", "after.safetensors")
    after = load_file("after.safetensors")
    assert after.keys() == module.state_dict(prefix="layer.").keys()
    for name, parameter in module.named_parameters("layer"):
        assert (after[name] - (parameter - parameter.grad)).abs().max() <= 1e-5, name
