"""Pooling leaves padding out, however a model spells and names its mask."""

import numpy as np
import onnx
import pytest
import torch
from onnx_parity import EXPORTERS, Peer, data_options, export, output_error, predict, run_onnx
from torch import nn

pytestmark = pytest.mark.usefixtures("tool")

RIGHT = torch.arange(7) < torch.tensor([[7], [2], [4]])
LEFT = RIGHT.flip(1)


class Text(nn.Module):
    """`style` is what the second input holds, and how it is applied."""

    def __init__(self, style):
        super().__init__()
        self.style, self.words, self.kinds = style, nn.Embedding(30, 8), nn.Embedding(2, 8)

    def forward(self, ids, second):
        x = self.words(ids)
        scores = x @ x.transpose(1, 2)
        if self.style == "fused":
            visible = second.bool()[:, None, None].expand(-1, -1, ids.shape[1], -1)
            heads = x[:, None]
            return nn.functional.scaled_dot_product_attention(heads, heads, heads, visible)[:, 0]
        if self.style == "product":
            return x + (x * second[..., None]).sum(1, keepdim=True)
        if self.style in ("types", "from ids"):
            x = x + self.kinds(second)
        if self.style == "quantity":
            x = x + second[..., None]
        if self.style == "added":
            scores = scores + (1 - second[:, None].float()) * -1e4
        if self.style == "additive":
            scores = scores + second[:, None]
        hidden = {
            "filled": lambda: second == 0,
            "inverted": lambda: second,
            "from ids": lambda: ids == 0,
            "lengths": lambda: torch.arange(ids.shape[1]) >= second,
        }.get(self.style)
        if hidden:
            scores = scores.masked_fill(hidden()[:, None], -torch.inf)
        return scores.softmax(-1) @ x


def make(folder, style, name, real=RIGHT, exporter="torchscript", opset=None):
    """The inputs, and each token's features by ONNX Runtime."""
    torch.manual_seed(0)
    second = {
        "inverted": ~real,
        "additive": (~real) * -1e4,
        "quantity": torch.randn(3, 7),
        "lengths": real.sum(1, keepdim=True),
    }.get(style, real.long())
    peer = Peer(Text(style).eval(), {"ids": torch.randint(1, 30, (3, 7)) * real, name: second})
    fixed = style in ("additive", "quantity", "lengths")
    export(peer, folder / "model.onnx", exporter, opset, fixed_batch=int(fixed))
    return peer.arrays(), peer.module(*peer.inputs.values()).detach().numpy()


def mean_of(tokens, real=RIGHT):
    return np.stack([row[keep].mean(0) for row, keep in zip(tokens, real.numpy(), strict=True)])


def keys(**values):
    return [word for key, value in values.items() for word in ("--set", f"backbone.{key}={value}")]


@pytest.mark.parametrize(
    ("style", "name", "exporter", "opset"),
    [
        *((style, "second", "torchscript", None) for style in ("added", "filled", "inverted")),
        *(("fused", "second", exporter, None) for exporter in EXPORTERS),
        ("fused", "second", "dynamo", 23),
        ("inverted", "key_padding_mask", "torchscript", None),
        ("product", "mask", "torchscript", None),
    ],
)
def test_the_graph_tells_the_mask(tool, tmp_path, style, name, exporter, opset):
    inputs, tokens = make(tmp_path, style, name, LEFT, exporter, opset)
    tool.run("export", "model.onnx", "--output", "ours.onnx")
    first = tokens[np.arange(3), LEFT.numpy().argmax(1)]
    for pool, expected in (("mean", mean_of(tokens, LEFT)), ("first", first)):
        for model in ("model.onnx", "ours.onnx"):
            assert output_error(predict(model, inputs, tmp_path, *keys(pool=pool)), expected) < 1e-5
        tool.run("export", "model.onnx", *keys(pool=pool), "--output", "pooled.onnx")
        assert output_error(run_onnx("pooled.onnx", inputs)[0], expected) < 1e-5


@pytest.mark.parametrize(("style", "name"), [("types", "segment_mask"), ("quantity", "second")])
def test_other_inputs_are_no_masks(tmp_path, style, name):
    inputs, tokens = make(tmp_path, style, name)
    pooled = predict("model.onnx", inputs, tmp_path, *keys(pool="mean"))
    assert output_error(pooled, tokens.mean(1)) < 1e-5


@pytest.mark.parametrize(
    ("style", "name", "mask"),
    [
        ("product", "second", "second"),
        ("additive", "attention_mask", "not attention_mask"),
        ("from ids", "second", "ids"),
        ("lengths", "second", "not {GreaterOrEqual}"),
    ],
)
def test_a_doubt_is_an_error_that_a_key_settles(tool, tmp_path, style, name, mask):
    inputs, tokens = make(tmp_path, style, name)
    message = tool.error(
        "predict", "model.onnx", *data_options(inputs, tmp_path), *keys(pool="mean")
    )
    assert "which tokens are padding" in message and "mask = none" in message
    mask = mask.format(**{n.op_type: n.output[0] for n in onnx.load("model.onnx").graph.node})
    for value, expected in ((mask, mean_of(tokens)), ("none", tokens.mean(1))):
        pooled = predict("model.onnx", inputs, tmp_path, *keys(pool="mean", mask=value))
        assert output_error(pooled, expected) < 1e-5


def test_a_cut_does_not_lose_the_mask(tool, tmp_path):
    inputs, _ = make(tmp_path, "added", "second")
    early = keys(pool="mean", cut="words")
    assert "second is not read before the cut" in tool.error("check", "model.onnx", *early)
    table = onnx.numpy_helper.to_array(onnx.load("model.onnx").graph.initializer[0])
    pooled = predict("model.onnx", inputs, tmp_path, *early, *keys(mask="second"))
    assert output_error(pooled, mean_of(table[inputs["ids"]])) < 1e-5
