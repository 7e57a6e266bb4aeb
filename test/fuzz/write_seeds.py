#!/usr/bin/python3
"""Writes small valid files for the fuzzers to start from, into FOLDER/NAME/."""

import gzip
import io
import json
import struct
import sys
import wave
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def npz(save, **arrays):
    stream = io.BytesIO()
    save(stream, **arrays)
    return stream.getvalue()


def wav(channels, depth, rate):
    stream = io.BytesIO()
    with wave.open(stream, "wb") as sound:
        sound.setparams((channels, depth, rate, 0, "NONE", ""))
        sound.writeframes(bytes(range(240)))
    return stream.getvalue()


def files(pattern):
    return [path.read_bytes() for path in sorted(ROOT.glob(pattern))]


def safetensors(header, data):
    return struct.pack("<Q", len(header)) + header + data


def gguf(tokenizer):
    """A Llama of one layer, whose matrices are single blocks of Q8_0 at one place."""

    def text(value):
        return struct.pack("<Q", len(value)) + value

    def encoded(value):
        if isinstance(value, list):
            kind = encoded(value[0])[0]
            return 9, struct.pack("<IQ", kind, len(value)) + b"".join(
                encoded(item)[1] for item in value
            )
        if isinstance(value, str):
            return 8, text(value.encode())
        return (
            (6, struct.pack("<f", value))
            if isinstance(value, float)
            else (4, struct.pack("<I", value))
        )

    sizes = dict.fromkeys(["context_length", "embedding_length", "feed_forward_length"], 32)
    sizes |= {"block_count": 1, "attention.head_count": 2, "attention.layer_norm_rms_epsilon": 1e-5}
    tokenizer |= {"tokens": ["a", "b", "ab", "<s>"], "token_type": [1, 1, 1, 3], "bos_token_id": 3}
    keys = {
        "general.architecture": "llama",
        "tokenizer.chat_template": "{{ messages[0].content }}<s>",
    }
    keys |= {f"llama.{key}": value for key, value in sizes.items()}
    keys |= {f"tokenizer.ggml.{key}": value for key, value in tokenizer.items()}
    parts = "attn_norm ffn_norm attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down"
    names = ["token_embd", "output_norm", *(f"blk.0.{part}" for part in parts.split())]
    header = b"GGUF" + struct.pack("<IQQ", 3, len(names), len(keys))
    for key, value in keys.items():
        header += text(key.encode()) + struct.pack("<I", encoded(value)[0]) + encoded(value)[1]
    for name in names:
        shape = [32] if "norm" in name else [32, 32]
        header += text(f"{name}.weight".encode()) + struct.pack(
            f"<I{len(shape)}QIQ", len(shape), *shape, 8, 0
        )
    return header + bytes(32 + 32 * 34)


def tokenizer(normalizers, pre_tokenizers, **model):
    return json.dumps(
        {
            "added_tokens": [{"id": 4, "content": "<s>", "special": True, "lstrip": True}],
            "normalizer": {"type": "Sequence", "normalizers": normalizers},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": pre_tokenizers},
            "post_processor": {"type": "BertProcessing", "cls": ["<s>", 4], "sep": ["<s>", 4]},
            "model": {"vocab": {"a": 0, "b": 1, "ab": 2, "##b": 3}, "unk_token": "a", **model},
        }
    ).encode()


def of_each_length(*seeds):
    return [seed + b"\n" * extra for seed in seeds for extra in range(3)]


TEMPLATES = [
    (
        b"{%- macro f(m, n=2) -%}{{ m.content.strip().split(' ')[-1] * n }}{% endmacro %}{# c #}"
        b"{% set ns = namespace(k=0) %}{% for m in messages[::-1] if m.role != 'x' %}"
        b"{% set ns.k = ns.k + loop.index %}{{ f(m) | upper ~ ns.k }}{% else %}{% endfor %}"
    ),
    (
        b"{% for k, v in tools[0] | dictsort %}{% if v is none and k not in ['a'] %}{% break %}"
        b"{% elif 0 < v <= 2 %}{{ {k: v} | tojson(indent=1) }}{% endif %}{% endfor %}{% set s %}\\u00e9{% endset %}"
        b"{{ messages | map(attribute='role') | reject('eq', s) | join(', ') if tools else range(3) }}"
    ),
]
CONFIG = (
    b'{"model_type": "gemma3_text", "hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2,'
    b' "layer_types": ["sliding_attention", "full_attention"], "rope_scaling": {"rope_type": "llama3",'
    b' "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}}'
)
SPLIT = {"type": "Split", "pattern": {"Regex": r"\s+|\p{N}"}, "behavior": "Isolated"}
IDX = struct.pack(">3I", 0x802, 3, 2) + bytes(range(6))
GRID = np.arange(12).reshape(2, 3, 2)
TABLE = 'Title\n\n,a,b,label\n0,1.5,-2e3,cat\n1,"1,234",true,"d""og"\n'

SEEDS = {
    "idx": [IDX, gzip.compress(IDX), struct.pack(">2I2d", 0xE01, 2, 0.5, -1)],
    "npy": [npy(GRID.astype(kind, order)) for kind in ["<f2", ">f8", "u1"] for order in "CF"]
    + [npy(np.array(["cat", "dög"])), npy(np.array([b"a", b"bc"]))],
    "table": [TABLE.encode(), TABLE.encode("utf-16"), b"a;b;c\r\n1,5;1.234,5;0\r\n", b"1\t2\t1\t0"]
    + of_each_length(
        b"a b c\n1 x 2 y;\n1 z ? y;", b"12:00:00.000 -> go\n12:00:00.001 -> y,1,2,a note"
    ),
    "safetensors": files("test/data/version1/*.safetensors")
    + [safetensors(b'{"a":{"dtype":"F16","shape":[1,2],"data_offsets":[0,4]}}', bytes(4))],
    "ini": files("examples/*/*.ini") + files("test/data/**/*.ini"),
    "bin": [bytes(44), bytes(44) + b"adam" + bytes(96)],
    "onnx": files("test/data/**/*.onnx"),
    "tflite": files("test/data/tflite/*.tflite"),
    "gguf": [
        gguf({"model": "gpt2", "pre": "qwen2", "merges": ["a b"]}),
        gguf({"model": "llama", "scores": [0.0] * 4}),
    ],
    "config": [*files("test/data/language/config.json"), CONFIG],
    "tokenizer": [
        tokenizer([{"type": "NFC"}], [SPLIT, {"type": "ByteLevel"}], type="BPE", merges=["a b"]),
        tokenizer(
            [{"type": "Prepend", "prepend": "b"}],
            [{"type": "Metaspace", "replacement": "b"}],
            merges=[["a", "b"]],
            byte_fallback=True,
        ),
        tokenizer([{"type": "BertNormalizer"}], [{"type": "BertPreTokenizer"}], type="WordPiece"),
    ],
    "npz": [npz(np.savez, x=[1.0], y=[2]), npz(np.savez_compressed, x_test=[1], y_test=["a"])],
    "sound": [wav(1, 2, 8000), wav(2, 3, 44100), wav(1, 1, 4000)],
    "statistics": [
        b'{"centre":"#####","unit":"2[###","classes":[{"samples":2,"mean":"2[###","deviation":"2[#",'
        b'"directions":"' + b"2[#" * 4 + b'","strangeness":"' + b"2[#" * 64 + b'"}]}'
    ],
    "texts": of_each_length(
        b'{"text": "a b", "label": "c"}\n{"label": "c", "text": "d"}',
        b'{"said": "a b", "tags": [0, 1]}',
        b'intent;said\nc;"a b"\nc;d e',
    ),
    "template": TEMPLATES,
    "chats": of_each_length(
        b'{"messages": [{"role": "user", "content": "a"}, {"from": "gpt", "value": ""}]}\n{"text": "b"}',
        b'[{"instruction": "a", "input": "b", "output": 1, "system": "c", "history": [["d", "e"]]}]',
        b'prompt;completion\r\n"a\n""b";c',
    ),
}

for name, seeds in SEEDS.items():
    folder = Path(sys.argv[1], name)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)
