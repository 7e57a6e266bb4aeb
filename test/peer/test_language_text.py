"""Tokens against `tokenizers`, and chats against transformers on the real templates that `trl` ships."""

import importlib.metadata
import json
from pathlib import Path

import jinja2
import pytest
from mixed_text import mixed_strings
from small_language import (
    END,
    START,
    TURN,
    byte_tokenizer,
    chat,
    scored_text,
    spell,
    write_language_model,
    write_rows,
)
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from transformers.utils.chat_template_utils import render_jinja_template

LLAMA3 = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
BYTES = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
SPACES = normalizers.Replace(" ", "▁")


def split_by(pattern, behavior="isolated", invert=False):
    return pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(pattern), behavior, invert), BYTES])


# The model, the normaliser and the pre-tokeniser. The first six are in GGUF's terms too.
KINDS = {
    "gpt2": ("bytes", None, pre_tokenizers.ByteLevel(add_prefix_space=False)),
    "smollm": (
        "bytes",
        None,
        pre_tokenizers.Sequence(
            [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
        ),
    ),
    "llama3": ("words", None, split_by(LLAMA3)),
    "qwen": ("bytes", normalizers.NFC(), split_by(LLAMA3.replace("{1,3}", ""))),
    "llama2": ("fallback", normalizers.Sequence([normalizers.Prepend("▁"), SPACES]), None),
    "gemma": ("fallback", SPACES, pre_tokenizers.Split(" ", "merged_with_previous")),
    "mistral": ("fallback", None, pre_tokenizers.Metaspace(prepend_scheme="first", split=False)),
    "metaspace": ("fallback", normalizers.NFKC(), pre_tokenizers.Metaspace()),
    "prefixed": ("bytes", normalizers.Strip(), pre_tokenizers.ByteLevel()),
    "bert": ("pieces", normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()),
    "cased": (
        "pieces",
        normalizers.BertNormalizer(lowercase=False),
        pre_tokenizers.Sequence(
            [
                pre_tokenizers.WhitespaceSplit(),
                pre_tokenizers.Punctuation("contiguous"),
                pre_tokenizers.Digits(),
            ]
        ),
    ),
    "unknown": (
        "unknown",
        normalizers.Sequence(
            [normalizers.NFKD(), normalizers.StripAccents(), normalizers.Lowercase()]
        ),
        pre_tokenizers.Whitespace(),
    ),
    "previous": ("bytes", None, split_by(r"\s", "merged_with_previous")),
    "next": ("bytes", None, split_by(r"\p{L}", "merged_with_next", True)),
}


def trained_tokenizer(kind):
    model, normalizer, pre_tokenizer = KINDS[kind]
    options = {
        "vocab_size": 1500,
        "special_tokens": ["<unk>", START, TURN, END],
        "show_progress": False,
    }
    if model == "pieces":
        tokenizer, trainer = (
            Tokenizer(models.WordPiece(unk_token="<unk>")),
            trainers.WordPieceTrainer(limit_alphabet=400, **options),
        )
    elif model in ("bytes", "words"):
        tokenizer = Tokenizer(models.BPE(ignore_merges=model == "words"))
        trainer = trainers.BpeTrainer(
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options
        )
        tokenizer.decoder = decoders.ByteLevel()
    else:
        tokenizer = Tokenizer(
            models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=model == "fallback")
        )
        trainer = trainers.BpeTrainer(limit_alphabet=400, **options)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.train_from_iterator(mixed_strings(1000, seed=1), trainer)
    document = json.loads(tokenizer.to_str())
    vocabulary = document["model"]["vocab"]
    if model == "fallback":
        vocabulary |= {f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)}
    if kind == "gpt2":
        document["model"]["merges"] = [" ".join(pair) for pair in document["model"]["merges"]]
    tokenizer = Tokenizer.from_str(json.dumps(document))
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{START} $A", special_tokens=[(START, 1)]
    )
    return tokenizer, document


def encoded(tool, model, texts):
    """Without the end token that a sample gets."""
    return [
        sample["tokens"][:-1]
        for sample in tool.json(
            "tokenize", model, "--data", write_rows([{"text": text} for text in texts])
        )
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_tokens_equal_those_of_tokenizers(tool, kind):
    tokenizer, document = trained_tokenizer(kind)
    added = [
        AddedToken("<l>", lstrip=True, normalized=False),
        AddedToken("<r>", rstrip=True, normalized=False),
        AddedToken("Zed", single_word=True),
        "<think>",
        "<th",
    ]
    tokenizer.add_tokens(added)
    document = {**json.loads(tokenizer.to_str()), "model": document["model"]}
    model = write_language_model(tokenizer=document, vocab_size=2000, eos_token_id=3)
    texts = mixed_strings(2000, extra=(TURN, "<l>", "<r>", "Zed", "<think>", "<thin"))
    for text, found in zip(texts, encoded(tool, model, texts), strict=True):
        assert found == tokenizer.encode(text).ids, ascii(text)


@pytest.mark.parametrize("kind", list(KINDS)[:6])
def test_a_tokenizer_survives_gguf(tool, kind):
    tokenizer, _ = trained_tokenizer(kind)
    model = write_language_model(
        tokenizer=json.loads(tokenizer.to_str()), vocab_size=2000, eos_token_id=3
    )
    tool.run("export", model, "--output", "m.gguf")
    tool.run("export", "m.gguf", "--output", "back/")
    back = Tokenizer.from_file("back/tokenizer.json")
    texts = mixed_strings(500, extra=(TURN,))
    for text, found in zip(texts, encoded(tool, "m.gguf", texts), strict=True):
        assert found == back.encode(text).ids, ascii(text)
        if KINDS[kind][0] == "fallback":
            # GGUF has scores in place of merges, which allow other pairs to make the same tokens.
            assert back.decode(found, False) == back.decode(tokenizer.encode(text).ids, False)
        else:
            assert found == tokenizer.encode(text).ids, ascii(text)


@pytest.mark.parametrize("kind", ["smollm", "llama3", "metaspace"])
def test_a_text_file_has_the_tokens_of_its_whole_text(tool, kind):
    tokenizer, _ = trained_tokenizer(kind)
    model = write_language_model(
        tokenizer=json.loads(tokenizer.to_str()), vocab_size=2000, eos_token_id=3
    )
    text = "".join(mixed_strings(3000)).replace("\r", "").replace("\0", "")
    Path("book.txt").write_text(text)
    windows = tool.json("tokenize", model, "--data", "book.txt")
    assert {len(window["tokens"]) for window in windows[:-1]} == {512}
    assert [1] + [
        token for window in windows for token in window["tokens"][1:]
    ] == tokenizer.encode(text).ids


TEMPLATES = sorted(
    importlib.metadata.distribution("trl").locate_file("trl/chat_templates").glob("*.jinja")
)
# By the family's template: what ends a turn.
FAMILIES = {
    "llama3": "<|eot_id|>",
    "llama3_1": "<|eot_id|>",
    "llama3_2": "<|eot_id|>",
    "tinyllama": END,
    "smollm2": "<|im_end|>",
    "mistral": END,
    "mistral_7b_v0_3": END,
    "mistral_nemo": END,
    "qwen2": "<|im_end|>",
    "qwen2_5": "<|im_end|>",
    "qwen3": "<|im_end|>",
    "qwen3_instruct_2507": "<|im_end|>",
    "gemma3": "<end_of_turn>",
}
SYSTEM = {"role": "system", "content": "Be brief. "}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "area",
            "description": "In m².",
            "parameters": {
                "type": "object",
                "properties": {"side": {"type": "number", "description": 'A "side"'}},
                "required": ["side"],
            },
        },
    }
]
CALL = {
    "type": "function",
    "id": "abcdefghi",
    "function": {"name": "area", "arguments": {"side": 1.5}},
}
CONVERSATIONS = [
    chat("Hi", "Hello"),
    chat(" Grüße\n", "\n你好 ", "{{ 1 + 1 }} {% x %}", 'It\'s "2"\\'),
    {
        "messages": [
            SYSTEM,
            *chat("One?", "<think>\nHm.\n</think>\n\nOne.", "Two?", "<think>So.</think>Two.")[
                "messages"
            ],
        ]
    },
    {
        "messages": [
            *chat("Area?")["messages"],
            {"role": "assistant", "content": "", "tool_calls": [CALL]},
            {"role": "tool", "name": "area", "tool_call_id": "abcdefghi", "content": "2.25"},
            {"role": "assistant", "content": "2.25"},
        ],
        "tools": TOOLS,
    },
]


def rendered(template, conversation):
    """None if the template itself refuses it."""
    try:
        return render_jinja_template(
            [conversation["messages"]],
            conversation.get("tools"),
            chat_template=template,
            bos_token=START,
            eos_token=END,
            pad_token=END,
        )[0][0]
    except (jinja2.TemplateError, TypeError):
        return None


@pytest.mark.parametrize("path", TEMPLATES, ids=lambda path: path.stem)
def test_chats_render_as_in_transformers(tool, path):
    template = path.read_text()
    model = write_language_model(
        template=template, num_hidden_layers=1, max_position_embeddings=9999
    )
    for conversation in CONVERSATIONS:
        expected = rendered(template, conversation)
        with tool.start(
            "tokenize", model, "--json", "--data", write_rows([conversation])
        ) as process:
            out, err = process.communicate()
        if process.returncode == 0:
            assert spell(json.loads(out)["tokens"]) == expected
        elif expected is not None:
            assert path.stem not in FAMILIES, err
            assert "not supported" in err or "no answer to learn" in err


@pytest.mark.parametrize("name", FAMILIES)
def test_each_familys_answers_are_scored_through_their_end(tool, name):
    end = FAMILIES[name]
    tokenizer = byte_tokenizer()
    tokenizer["added_tokens"][2]["content"] = end
    template = TEMPLATES[0].with_stem(name).read_text()
    model = write_language_model(template=template, tokenizer=tokenizer)
    settings = {
        "bos_token": START,
        "eos_token": end if end == END else TURN,
        "chat_template": template,
    }
    Path(model, "tokenizer_config.json").write_text(json.dumps(settings))
    conversation = chat("Same", "Same", f"No{end}", "Last")
    (sample,) = tool.json("tokenize", model, "--data", write_rows([conversation]))
    thought = "<think>\n\n</think>\n\n" if name == "qwen3" else ""
    assert scored_text(sample) == f"Same{END}{thought}Last{END}"
