"""The language models that the checks and benchmarks run."""

import shutil
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers
from harness import MODEL_CACHE

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "model.safetensors",
]
# The published extents of larger models, which get random weights and SmolLM2's tokenizer.
SHAPES: dict[str, dict[str, Any]] = {
    "SmolLM2-360M": {
        "model_type": "llama",
        "hidden_size": 960,
        "intermediate_size": 2560,
        "num_hidden_layers": 32,
        "num_attention_heads": 15,
        "num_key_value_heads": 5,
        "vocab_size": 49152,
    },
    "Qwen2-0.5B": {
        "model_type": "qwen2",
        "hidden_size": 896,
        "intermediate_size": 4864,
        "num_hidden_layers": 24,
        "num_attention_heads": 14,
        "num_key_value_heads": 2,
        "vocab_size": 151936,
    },
}


def smol() -> Path:
    folder = MODEL_CACHE / REPOSITORY.split("/")[1]
    for name in FILES:
        if not (folder / name).exists():
            huggingface_hub.hf_hub_download(REPOSITORY, name, local_dir=folder)
    return folder


def shaped_like(name: str) -> Path:
    folder = MODEL_CACHE / f"{name}-shape"
    if not (folder / "tokenizer_config.json").exists():
        config = transformers.AutoConfig.for_model(**SHAPES[name], tie_word_embeddings=True)
        torch.manual_seed(0)
        make: Any = transformers.AutoModelForCausalLM.from_config
        make(config, dtype=torch.bfloat16).save_pretrained(folder)
        for file in ("tokenizer.json", "tokenizer_config.json"):
            shutil.copy(smol() / file, folder)
    return folder
