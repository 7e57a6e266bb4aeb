"""Small random language models as Hugging Face folders, made with NumPy alone.

test/data/language, which the tests of the APIs use, is the default one in float16.
"""

import json
from pathlib import Path

import numpy as np
from support import write_safetensors

START, TURN, END = "<s>", "<|turn|>", "<|end|>"
SPECIAL = {START: 256, TURN: 257, END: 258}
VOCABULARY = 264
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)


def byte_characters():
    """As byte-level vocabularies spell the bytes."""
    kept = [*range(33, 127), *range(161, 173), *range(174, 256)]
    spare = iter(range(256, 512))
    return [chr(byte if byte in kept else next(spare)) for byte in range(256)]


def byte_tokenizer():
    """Token k is byte k. It adds a start token, as the template does too."""
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    level = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": True,
    }
    single = [
        {"SpecialToken": {"id": START, "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ]
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": k, "content": s, "special": True, **flags} for s, k in SPECIAL.items()
        ],
        "pre_tokenizer": level,
        "decoder": level,
        "post_processor": {
            "type": "TemplateProcessing",
            "single": single,
            "pair": single,
            "special_tokens": {START: {"id": START, "ids": [SPECIAL[START]], "tokens": [START]}},
        },
        "model": {
            "type": "BPE",
            "vocab": {c: k for k, c in enumerate(byte_characters())},
            "merges": [],
        },
    }


def spell(tokens):
    names = {k: s.encode() for s, k in SPECIAL.items()}
    return b"".join(names[k] if k in names else bytes([k]) for k in tokens).decode()


def scored_text(sample):
    return spell(
        [k for k, scored in zip(sample["tokens"], sample["scored"], strict=True) if scored]
    )


def write_language_model(
    path="lm", *, template=TEMPLATE, tokenizer=None, seed=0, dtype="f4", **changes
):
    """A Llama. `changes` are keys of its config.json."""
    config = {
        "model_type": "llama",
        "vocab_size": VOCABULARY,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 1024,
        "tie_word_embeddings": True,
        "eos_token_id": SPECIAL[END],
        "pad_token_id": SPECIAL[END],
        **changes,
    }
    hidden, inner = config["hidden_size"], config["intermediate_size"]
    shared = hidden // config["num_attention_heads"] * config["num_key_value_heads"]
    shapes = {"model.embed_tokens": (config["vocab_size"], hidden), "model.norm": (hidden,)}
    for layer in range(config["num_hidden_layers"]):
        block = {
            "input_layernorm": (hidden,),
            "post_attention_layernorm": (hidden,),
            "self_attn.q_proj": (hidden, hidden),
            "self_attn.k_proj": (shared, hidden),
            "self_attn.v_proj": (shared, hidden),
            "self_attn.o_proj": (hidden, hidden),
            "mlp.gate_proj": (inner, hidden),
            "mlp.up_proj": (inner, hidden),
            "mlp.down_proj": (hidden, inner),
        }
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in block.items()}
    random = np.random.default_rng(seed)
    weights = {
        f"{name}.weight": random.normal(len(shape) == 1, 1.5 / np.sqrt(shape[-1]), shape).astype(
            dtype
        )
        for name, shape in shapes.items()
    }
    folder = Path(path)
    folder.mkdir(parents=True, exist_ok=True)
    write_safetensors(folder / "model.safetensors", weights)
    settings = {"bos_token": START, "eos_token": END, "pad_token": END, "chat_template": template}
    for name, content in [
        ("config", config),
        ("tokenizer", tokenizer or byte_tokenizer()),
        ("tokenizer_config", settings),
    ]:
        (folder / f"{name}.json").write_text(json.dumps(content) + "\n")
    return str(path)


def chat(*turns):
    """Turns of a user and an assistant in alternation."""
    return {
        "messages": [
            {"role": ["user", "assistant"][k % 2], "content": text} for k, text in enumerate(turns)
        ]
    }


def write_rows(rows, path="chats.jsonl"):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


CHATS = [
    chat("Where is the key?", "Under the pot."),
    chat("Who?", "Ünal ✓", "And when did that happen, roughly?", "On Tuesday, a little after ten."),
    chat("Say it again, at length. " * 6, "No."),
    chat("Two?", "2"),
    chat("Colour", "Green with small white dots."),
]
