"""A small random model of each family, as transformers saves it."""

from pathlib import Path
from typing import Any

import torch
import transformers

LLAMA3 = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
SIZES = {
    "vocab_size": 2112,  # more than one block of the loss
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
}
FAMILIES: dict[str, tuple[str, dict[str, Any]]] = {
    "llama": ("llama", {"tie_word_embeddings": True}),
    "llama3": ("llama", {"rope_parameters": LLAMA3, "attention_bias": True, "mlp_bias": True}),
    "mistral": ("mistral", {"sliding_window": 70, "num_key_value_heads": 1}),
    "qwen2": ("qwen2", {"use_sliding_window": True, "sliding_window": 70, "max_window_layers": 1}),
    "qwen3": ("qwen3", {"head_dim": 32, "tie_word_embeddings": True}),
    "gemma3": (
        "gemma3_text",
        {
            "head_dim": 32,
            "query_pre_attn_scalar": 20,
            "sliding_window": 9,
            "sliding_window_pattern": 3,
            "rope_scaling": {"rope_type": "linear", "factor": 2.0},
        },
    ),
}


def save_family(name: str, folder: Path, gain: float = 2, **changes: Any) -> None:
    """Write config.json and sharded weights. Every weight is random, norms and biases too.

    The default gain makes answers vary, and magnifies every error. At 1, layers keep their size.
    """
    family, keys = FAMILIES[name]
    config = transformers.AutoConfig.for_model(family, **{**SIZES, **keys, **changes})
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config)  # type: ignore[no-untyped-call]
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += gain * torch.randn_like(parameter) / parameter.shape[-1] ** 0.5
        if name == "gemma3":
            # It scales them up, and would only ever repeat its last token.
            model.get_input_embeddings().weight /= 8
    model.save_pretrained(folder, max_shard_size="300KB")
