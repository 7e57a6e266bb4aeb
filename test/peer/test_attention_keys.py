"""The keys of multi_head_attention that decoders use, against transformers' Mistral attention."""

from pathlib import Path

import numpy as np
import onnxruntime
import torch
from safetensors.torch import save_file
from transformers import MistralConfig
from transformers.models.mistral.modeling_mistral import MistralAttention, MistralRotaryEmbedding

MODEL = """
[model]
[x]
type = input
input_shape = 1:11:24
[a]
type = multi_head_attention
input_layers = x, x, x
num_heads = 4
num_key_value_heads = 2
causal = true
sliding_window = 5
rotary_base = 100
disable_bias = true
"""


def test_predictions_and_the_export_match(tool):
    torch.manual_seed(0)
    config = MistralConfig(
        hidden_size=24,
        num_attention_heads=4,
        num_key_value_heads=2,
        rope_theta=100.0,
        attn_implementation="eager",
    )
    peer = MistralAttention(config, 0).requires_grad_(False)
    x, rows = 3 * torch.randn(2, 11, 24), torch.arange(11)
    behind = rows[:, None] - rows
    mask = torch.where((behind >= 0) & (behind < 5), 0, -torch.inf)[None, None]
    expected = peer(x, MistralRotaryEmbedding(config)(x, rows[None]), mask)[0][:, None]

    packed = torch.cat([peer.q_proj.weight, peer.k_proj.weight, peer.v_proj.weight])
    save_file(
        {"a.in_proj_weight": packed, "a.out_proj.weight": peer.o_proj.weight}, "w.safetensors"
    )
    Path("m.ini").write_text(MODEL)
    np.save("x.npy", x[:, None])
    tool.run(
        "predict", "m.ini", "--weights", "w.safetensors", "--data", "x.npy", "--output", "y.npy"
    )
    np.testing.assert_allclose(np.load("y.npy"), expected, atol=1e-5)
    tool.run("export", "m.ini", "--weights", "w.safetensors", "--output", "m.onnx")
    session = onnxruntime.InferenceSession("m.onnx")
    (exported,) = session.run(None, {session.get_inputs()[0].name: x[:, None].numpy()})
    np.testing.assert_allclose(exported, expected, atol=1e-5)
