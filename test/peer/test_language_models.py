"""Language models of each family against transformers and PEFT, and GGUF files against `gguf`."""

import json
import shutil
from pathlib import Path

import gguf
import language_twin as twin
import numpy as np
import peft
import pytest
import torch
import transformers
from language_families import FAMILIES, save_family
from safetensors.torch import load_file
from small_language import CHATS, END, SPECIAL, chat, write_language_model, write_rows
from support import Tool

TOLERANCE = 5e-4
SAMPLES = [*CHATS, chat("A long one. " * 20, "Yes, and longer than a part. " * 3)]
PROMPT = "Tell me about " + "the sea and " * 5
ONE_BATCH = ["--batch-size", len(SAMPLES)]


class ExactTool(Tool):
    """In float32, as the peers compute, unless a command names another precision."""

    def start(self, *arguments, **options):
        exact = [] if "--precision" in arguments else ["--precision", "float32"]
        return super().start(*arguments, *exact, **options)


@pytest.fixture
def tool(tool):
    return ExactTool()


def family(name, folder="lm", **changes):
    write_language_model(folder)
    Path(folder, "model.safetensors").unlink()
    save_family(
        name,
        Path(folder),
        eos_token_id=SPECIAL[END],
        bos_token_id=None,
        pad_token_id=None,
        **changes,
    )
    return folder


def random_adapter(model, folder="start", **keys):
    torch.manual_seed(1)
    config = peft.LoraConfig(**{"r": 4, "lora_alpha": 6, "target_modules": "all-linear", **keys})
    adapted = peft.get_peft_model(twin.load(model), config)
    with torch.no_grad():
        for parameter in adapted.parameters():
            if parameter.requires_grad:
                parameter.normal_(0, 0.15)
    adapted.save_pretrained(folder)
    return folder


def loss_of(tool, model, *options):
    return tool.json("eval", model, "--data", write_rows(SAMPLES), *options)[0]["loss"]


def prompt_tokens(model):
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(model)
    return tokenizer.apply_chat_template(chat(PROMPT)["messages"], add_generation_prompt=True)[
        "input_ids"
    ]


def answer(tool, model, *options, count=24):
    return tool.json("generate", model, "--prompt", PROMPT, "--max-tokens", count, *options)[-1][
        "tokens"
    ]


@pytest.mark.parametrize("name", FAMILIES)
def test_loss_steps_and_greedy_text(tool, name):
    model = family(name)
    samples = tool.json("tokenize", model, "--data", write_rows(SAMPLES))
    assert loss_of(tool, model) == pytest.approx(
        twin.mean_loss(twin.load(model), samples), abs=TOLERANCE
    )

    peer = twin.load(model, random_adapter(model))
    optimizer = twin.adam(peer)
    expected = [twin.step(peer, optimizer, samples) for _ in range(4)]
    epochs = tool.json(
        "train",
        model,
        "--data",
        "chats.jsonl",
        "--delta",
        "start",
        "--epochs",
        4,
        *ONE_BATCH,
        "--save-delta",
        "d.safetensors",
    )
    assert [epoch["loss"] for epoch in epochs] == pytest.approx(expected, abs=TOLERANCE)
    tool.run("export", model, "--delta", "d.safetensors", "--only-trained", "--output", "ours/")
    peer.save_pretrained("theirs")
    ours, theirs = (
        load_file(f"{folder}/adapter_model.safetensors") for folder in ("ours", "theirs")
    )
    torch.testing.assert_close(ours, theirs, atol=TOLERANCE, rtol=0)

    wanted = twin.greedy(twin.load(model, "ours"), prompt_tokens(model), 24, [SPECIAL[END]])
    assert len(set(wanted)) > 4
    assert answer(tool, model, "--delta", "d.safetensors") == wanted


@pytest.mark.parametrize("name", FAMILIES)
def test_eight_bits_keep_the_loss_and_the_gradient(tool, name):
    model = family(name, gain=1)
    samples = tool.json("tokenize", model, "--data", write_rows(SAMPLES))
    peer = twin.load(model, random_adapter(model))
    trained = [parameter for parameter in peer.parameters() if parameter.requires_grad]
    expected = twin.step(peer, torch.optim.SGD(trained, 1), samples)
    peer.save_pretrained("theirs")
    sgd = ["--set", "optimizer.type=sgd", "--set", "optimizer.learning_rate=1"]
    files = ["--data", "chats.jsonl", "--delta", "start", "--save-delta", "d.safetensors"]
    (epoch,) = tool.json("train", model, *files, *sgd, *ONE_BATCH, "--precision", "int8")
    assert 0 < abs(epoch["loss"] - expected) < 0.03
    tool.run("export", model, "--delta", "d.safetensors", "--only-trained", "--output", "ours/")
    start, ours, theirs = (
        torch.cat(
            [
                tensor.flatten()
                for _, tensor in sorted(load_file(f"{folder}/adapter_model.safetensors").items())
            ]
        )
        for folder in ("start", "ours", "theirs")
    )
    assert torch.cosine_similarity(start - ours, start - theirs, 0) > 0.99


def test_greedy_text_over_several_chunks_and_a_growing_cache(tool):
    model = family("gemma3")
    text = "The quick brown fox. " * 24
    tokens = [SPECIAL["<s>"], *text.encode()]
    assert 480 < len(tokens) < 512
    found = tool.json("generate", model, "--raw", "--prompt", text, "--max-tokens", 40)[-1][
        "tokens"
    ]
    assert found == twin.greedy(twin.load(model), tokens, 40, [SPECIAL[END]])


@pytest.mark.parametrize(
    "keys",
    [
        {"target_modules": ["q_proj", "down_proj"], "layers_to_transform": [1], "use_rslora": True},
        {"target_modules": ["lm_head"]},
        {"target_modules": ["embed_tokens", "v_proj"]},
        {"target_modules": ["embed_tokens", "lm_head", "k_proj"]},
    ],
    ids=lambda keys: "+".join(keys["target_modules"]),
)
@pytest.mark.parametrize("name", ["llama", "gemma3"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_peft_adapters_apply_and_merge_into_tied_embeddings(tool, name, keys):
    model = family(name)
    adapter = random_adapter(model, **keys)
    samples = tool.json("tokenize", model, "--data", write_rows(SAMPLES))
    peer = twin.load(model, adapter)
    expected = pytest.approx(twin.mean_loss(peer, samples), abs=TOLERANCE)
    assert loss_of(tool, model) != expected
    assert loss_of(tool, model, "--delta", adapter) == expected
    for output, *options in [["merged/"], ["merged.gguf"], ["again/", "--only-trained"]]:
        tool.run("export", model, "--delta", adapter, "--output", output, *options)
    assert twin.mean_loss(twin.load("merged"), samples) == expected
    assert twin.mean_loss(twin.load(model, "again"), samples) == expected
    assert loss_of(tool, "merged.gguf") == expected

    optimizer = twin.adam(peer)
    steps = [twin.step(peer, optimizer, samples) for _ in range(2)]
    epochs = tool.json(
        "train", model, "--data", "chats.jsonl", "--delta", adapter, "--epochs", 2, *ONE_BATCH
    )
    assert [epoch["loss"] for epoch in epochs] == pytest.approx(steps, abs=TOLERANCE)


@pytest.mark.parametrize(
    ("keys", "named"),
    [({"use_dora": True}, "use_dora"), ({"modules_to_save": ["norm"]}, "modules_to_save")],
)
def test_other_kinds_of_adapter_are_named(tool, keys, named):
    model = family("qwen3")
    assert named in tool.error(
        "generate", model, "--prompt", "a", "--delta", random_adapter(model, **keys)
    )


@pytest.mark.parametrize("name", FAMILIES)
def test_a_model_survives_gguf_and_back(tool, name):
    windows = {"sliding_window": None} if name in ("mistral", "qwen2") else {}
    scaling = (
        {
            "rope_parameters": {
                **FAMILIES[name][1]["rope_parameters"],
                "original_max_position_embeddings": 8192,
            }
        }
        if name == "llama3"
        else {}
    )
    model = family(name, **windows, **scaling)
    samples = tool.json("tokenize", model, "--data", write_rows(SAMPLES))
    tool.run("export", model, "--output", "m.gguf")
    tool.run("export", "m.gguf", "--output", "back/")
    assert tool.json("tokenize", "m.gguf", "--data", "chats.jsonl") == samples
    assert answer(tool, "m.gguf") == answer(tool, model)
    expected = twin.mean_loss(twin.load(model), samples)
    assert twin.mean_loss(twin.load("back"), samples) == pytest.approx(expected, abs=TOLERANCE)
    assert prompt_tokens("back") == prompt_tokens(model)


def random_blocks(kind, shape, random):
    """Any bytes are valid codes, so only the float16 scales need care."""
    elements, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = random.integers(0, 256, (np.prod(shape) // elements, size), np.uint8)
    places = {"Q4_1": [0, 2], "Q5_1": [0, 2], "Q4_K": [0, 2], "Q5_K": [0, 2], "Q6_K": [208]}
    for place in places.get(kind.name, [0]):
        blocks[:, place : place + 2] = (
            random.uniform(-1, 1, (len(blocks), 1)).astype("f2").view(np.uint8)
        )
    spread = gguf.dequantize(blocks, kind).std() * np.sqrt(shape[1])
    for place in places.get(kind.name, [0]):
        scales = blocks[:, place : place + 2].copy().view("f2")
        blocks[:, place : place + 2] = (scales / spread).astype("f2").view(np.uint8)
    return blocks.reshape(shape[0], -1)


@pytest.mark.parametrize(
    "kind", ["F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K"]
)
def test_quantised_tensors_mean_what_the_gguf_package_says(tool, kind):
    kind = gguf.GGMLQuantizationType[kind]
    tool.run(
        "export",
        write_language_model(hidden_size=256, intermediate_size=512, num_hidden_layers=1),
        "--output",
        "m.gguf",
    )
    source = gguf.GGUFReader("m.gguf")
    random = np.random.default_rng(0)
    writers = [gguf.GGUFWriter(f"{name}.gguf", "llama") for name in ("coded", "plain")]
    for writer in writers:
        for key, field in source.fields.items():
            if not key.startswith(("GGUF.", "general.")) and field.contents() != []:
                writer.add_key_value(
                    key,
                    field.contents(),
                    field.types[0],
                    field.types[-1] if field.types[1:] else None,
                )
    for tensor in source.tensors:
        numbers = coded = np.array(tensor.data)
        if numbers.ndim == 2:
            coded = (
                gguf.quantize(numbers, kind)
                if "Q" not in kind.name
                else random_blocks(kind, numbers.shape, random)
            )
            numbers = gguf.dequantize(coded, kind)
        writers[0].add_tensor(tensor.name, coded, raw_dtype=kind if numbers.ndim == 2 else None)
        writers[1].add_tensor(tensor.name, numbers)
    for writer in writers:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
    np.save("t.npy", random.integers(0, 256, (3, 20)))
    arrays = ["--data", "t.npy", "--labels", "t.npy", "--epochs", 2]
    assert tool.json("train", "coded.gguf", *arrays) == tool.json("train", "plain.gguf", *arrays)


def test_exported_q8_is_the_gguf_packages(tool):
    model = write_language_model()
    tool.run("export", model, "--output", "f.gguf")
    tool.run("export", model, "--output", "q.gguf", "--quantize", "int8")
    for plain, coded in zip(
        *(gguf.GGUFReader(name).tensors for name in ("f.gguf", "q.gguf")), strict=True
    ):
        if plain.data.ndim == 2:
            kind = gguf.GGMLQuantizationType.Q8_0
            assert coded.tensor_type == kind
            wanted = gguf.dequantize(gguf.quantize(plain.data, kind), kind)
            # The two may round a tie differently.
            assert np.mean(gguf.dequantize(coded.data, kind) != wanted) < 1e-3


def test_older_rotary_keys_and_bfloat16_weights(tool):
    model = family("llama3")
    twin.load(model).to(torch.bfloat16).save_pretrained("half")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(Path(model, name), "half")
    samples = tool.json("tokenize", model, "--data", write_rows(SAMPLES))
    expected = twin.mean_loss(twin.load("half"), samples)
    config = json.loads(Path("half/config.json").read_text())
    config["rope_scaling"] = config.pop("rope_parameters")
    config["rope_theta"] = config["rope_scaling"].pop("rope_theta")
    Path("half/config.json").write_text(json.dumps(config))
    assert loss_of(tool, "half") == pytest.approx(expected, abs=TOLERANCE)
