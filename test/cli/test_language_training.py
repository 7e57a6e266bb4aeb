"""Training, using and exporting a small language model."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from small_language import CHATS, END, chat, write_language_model, write_rows
from support import PROGRAM, peak_kib, read_safetensors, write_safetensors

FACTS = [chat("Key?", "Im Töpfchen ✓"), chat("Car?", "Bay 41, left")]


@pytest.fixture
def lm(tool):
    write_rows(CHATS)
    return write_language_model()


@pytest.fixture
def taught(tool, lm):
    """The options that make the model answer FACTS."""
    keys = [
        "--set",
        "optimizer.learning_rate=0.01",
        "--set",
        "backbone.lora_alpha=12",
        "--set",
        "backbone.lora_rank=6",
    ]
    tool.run(
        "train",
        f"{lm}/",
        "--data",
        write_rows(FACTS),
        "--epochs",
        80,
        *keys,
        "--save-delta",
        "d.safetensors",
    )
    return [lm, "--delta", "d.safetensors"]


def answer(tool, *options, prompt="Key?"):
    return tool.json("generate", *options, "--prompt", prompt)[-1]


def test_a_delta_brings_its_adapters_and_answers_are_streamed(tool, taught):
    assert tool.run("generate", *taught, "--prompt", "Car?").stdout == "Bay 41, left\n"
    *pieces, last = tool.json("generate", *taught, "--prompt", "Key?")
    assert (last["text"], last["tokens"], last["ending"]) == (
        "Im Töpfchen ✓",
        list("Im Töpfchen ✓".encode()),
        "stop",
    )
    assert [piece["token"] for piece in pieces] == last["tokens"]
    assert [piece["piece"] for piece in pieces[-3:]] == ["", "", "✓"]
    cut = answer(tool, *taught, "--max-tokens", 5)
    assert (cut["text"], cut["ending"]) == ("Im T\ufffd", "limit")
    assert answer(tool, *taught, "--stop", "pfx", "--stop", "chen")["text"] == "Im Töpf"
    assert answer(tool, *taught, "--stop", "✓,")["text"] == "Im Töpfchen ✓"
    raw = "<|turn|>user\nCar?<|end|>\n<|turn|>assistant\nBay"
    assert answer(tool, *taught, "--raw", prompt=raw)["text"] == " 41, left"


def test_an_exported_gguf_file_has_the_template_and_stops(tool, taught):
    for options in ([], ["--quantize", "int8"]):
        tool.run("export", *taught, "--output", "m.gguf", *options)
        found = answer(tool, "m.gguf")
        assert (found["text"], found["ending"]) == ("Im Töpfchen ✓", "stop")
    tool.run("train", "m.gguf", "--data", "chats.jsonl", "--save-delta", "more.safetensors")
    assert "another base" in tool.error(
        "generate", "lm", "--delta", "more.safetensors", "--prompt", "a"
    )


def test_a_conversation_reads_only_what_is_new(tool, taught):
    Path("turns").write_text("Key?\r\n\nCar?\n")
    with open("turns") as turns:
        printed = tool.run("generate", *taught, "--json", "--max-tokens", 20, stdin=turns).stdout
    first, second = [line for line in map(json.loads, printed.splitlines()) if "text" in line]
    assert (
        first["text"] == "Im Töpfchen ✓" and second["prompt_tokens"] == first["prompt_tokens"] + 1
    )
    whole = f"<|turn|>user\nKey?{END}\n<|turn|>assistant\n{first['text']}{END}\n<|turn|>user\nCar?{END}\n<|turn|>assistant\n"
    assert (
        answer(tool, *taught, "--raw", "--max-tokens", 20, prompt=whole)["tokens"]
        == second["tokens"]
    )


def test_sampling_follows_the_seed(tool, lm):
    def tokens(*options):
        return answer(tool, lm, "--max-tokens", 12, *options)["tokens"]

    hot = ["--temperature", 2]
    assert (
        tokens(*hot, "--seed", 1)
        == tokens(*hot, "--seed", 1, "--threads", 1)
        != tokens(*hot, "--seed", 2)
    )
    assert tokens() == tokens(*hot, "--top-k", 1) == tokens(*hot, "--top-p", 1e-6) != tokens(*hot)
    assert "top_p" in tool.error("generate", lm, "--prompt", "a", "--top-p", 2)
    assert "context of 1024" in tool.error("generate", lm, "--prompt", "a" * 1024)


def test_a_killed_run_resumes_to_the_same_bits(tool, lm):
    def run(name, threads):
        return [
            "train",
            lm,
            "--data",
            "chats.jsonl",
            "--valid",
            "chats.jsonl",
            "--epochs",
            12,
            "--threads",
            threads,
            "--json",
            "--checkpoint",
            f"{name}.ckpt",
            "--checkpoint-every",
            1,
            "--save-delta",
            f"{name}.safetensors",
        ]

    whole = tool.run(*run("whole", 1)).stdout
    with tool.start(*run("killed", 2)) as process:
        while not Path("killed.ckpt").exists() and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL
    assert whole.endswith(tool.run(*run("killed", 2)).stdout)
    assert Path("killed.safetensors").read_bytes() == Path("whole.safetensors").read_bytes()
    assert not any("embed_tokens" in name for name in read_safetensors("whole.ckpt")[0])
    assert answer(tool, lm, "--weights", "whole.ckpt", "--max-tokens", 3)["tokens"]
    assert "precision" in tool.error(*run("whole", 1), "--precision", "float32")
    write_language_model(seed=1)
    assert "another backbone" in tool.error(*run("whole", 1))


def test_an_ini_file_keeps_the_best_and_names_its_result(tool, lm):
    Path("m.ini").write_text(
        "[model]\nepochs = 3\nsave_delta = d.safetensors\nmax_tokens = 4\n[optimizer]\ntype = sgd\nlearning_rate = 500\n"
        "[train_set]\npath = chats.jsonl\nvalid_split = 0.4\n[lm]\nbackbone = lm\nlora = layers.1.*_proj, embed_tokens\nlora_rank = 2\n"
    )
    assert tool.json("check", "m.ini")[0]["trainable_parameters"] == 2 * (
        264 + 32 + 2 * 64 + 2 * 48 + 3 * 96
    )
    assert "train first" in tool.error("generate", "m.ini", "--prompt", "a")
    write_rows([chat("a", "zzzz")], "other.jsonl")
    epochs = tool.json("train", "m.ini", "--valid", "other.jsonl")
    losses = [
        tool.json("eval", lm, "--data", "other.jsonl")[0]["loss"],
        *(epoch["valid_loss"] for epoch in epochs),
    ]
    assert (
        tool.json("eval", "m.ini", "--data", "other.jsonl")[0]["loss"] == min(losses) < losses[-1]
    )
    assert (
        "with the lowest validation loss"
        in tool.run("train", "m.ini", "--set", "optimizer.learning_rate=0.01").stderr
    )
    assert (
        answer(tool, "m.ini")["tokens"]
        == answer(tool, lm, "--delta", "d.safetensors", "--max-tokens", 4)["tokens"]
    )
    assert "did you mean q_proj" in tool.error("check", "m.ini", "--set", "lm.lora=q_prj")
    assert "only adapters train" in tool.error("check", "m.ini", "--set", "lm.trainable=true")
    Path("m.ini").write_text(
        "[model]\n[lm]\nbackbone = lm\n[head]\ntype = fully_connected\nunit = 2\n"
    )
    assert "the only layer" in tool.error("check", "m.ini")


def test_a_budget_holds_and_changes_no_bits(tool):
    model = write_language_model(hidden_size=64, intermediate_size=512, num_hidden_layers=6)
    train = [
        "train",
        model,
        "--data",
        write_rows([chat("Go", "on and " * 70), *CHATS]),
        "--threads",
        1,
    ]
    tool.run(*train, "--save-delta", "free.safetensors")
    smallest = tool.error(*train, "--memory-budget", "1M").split()[-1]
    (free,) = tool.json("check", model, "--set", "backbone.typical_extent=520")
    budget = (int(smallest[:-1]) + free["planned_bytes"] // 1024) // 2
    ran, peak = peak_kib(
        PROGRAM, *train, "--memory-budget", f"{budget}K", "--save-delta", "tight.safetensors"
    )
    assert ran.returncode == 0, ran.stderr
    assert os.environ.get("NNTRAINER_SANITIZED") or peak <= budget
    np.testing.assert_equal(
        read_safetensors("tight.safetensors")[0], read_safetensors("free.safetensors")[0]
    )


@pytest.mark.parametrize("precision", ["int8", "float32"])
@pytest.mark.parametrize("form", ["lm", "lm.gguf"])
def test_a_model_larger_than_its_budget_trains_and_answers(tool, form, precision):
    write_language_model(hidden_size=512, intermediate_size=1024, num_hidden_layers=6)
    if form != "lm":
        tool.run("export", "lm", "--output", form)
    common = [form, "--precision", precision, "--threads", 2]
    train = ["train", *common, "--data", write_rows(FACTS), "--valid", "chats.jsonl"]
    tool.run(*train, "--save-delta", "free.safetensors")
    budget = Path("lm/model.safetensors").stat().st_size // 1024 * 3 // 4
    tight = ["--memory-budget", f"{budget}K"]
    ran, peak = peak_kib(PROGRAM, *train, *tight, "--save-delta", "tight.safetensors")
    assert ran.returncode == 0, ran.stderr
    np.testing.assert_equal(
        read_safetensors("tight.safetensors")[0], read_safetensors("free.safetensors")[0]
    )
    ask = [*common, "--delta", "tight.safetensors", "--max-tokens", 3]
    ran, asked_peak = peak_kib(PROGRAM, "generate", *ask, *tight, "--prompt", "Key?", "--json")
    assert json.loads(ran.stdout.splitlines()[-1])["tokens"] == answer(tool, *ask)["tokens"]
    assert os.environ.get("NNTRAINER_SANITIZED") or max(peak, asked_peak) <= budget


def test_no_export_replaces_a_model(tool, lm):
    write_language_model("other")
    before = {path: path.read_bytes() for path in Path().glob("*/*")}
    for output in ("lm/", "other/"):
        for options in ([], ["--only-trained"]):
            assert "name another folder" in tool.error("export", lm, "--output", output, *options)
    assert "would replace" in tool.error(
        "train", lm, "--data", "chats.jsonl", "--save-delta", "lm/model.safetensors"
    )
    for output in ("m.onnx", "m.safetensors"):
        assert ".gguf or as a folder" in tool.error("export", lm, "--output", output)
    assert before == {path: path.read_bytes() for path in Path().glob("*/*")}
    for _ in range(2):
        tool.run("export", lm, "--output", "ours/")
    assert "would replace" in tool.error("export", "ours", "--output", "ours/")
    tool.run("export", lm, "--output", "adapter/", "--only-trained")
    in_place = ["--delta", "adapter", "--save-delta", "adapter/adapter_model.safetensors"]
    assert "would replace" in tool.error("train", lm, "--data", "chats.jsonl", *in_place)
    assert tool.json("check", lm, "--set", "backbone.lora=none")[0]["trainable_parameters"] == 0
    assert "this is an adapter" in tool.error("generate", "adapter", "--prompt", "a")
    assert "use generate" in tool.error("predict", lm, "--data", "chats.jsonl")


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"model_type": "gpt2"}, "model_type gpt2 is not supported"),
        ({"rope_scaling": {"type": "yarn", "factor": 4}}, 'rope_type = "yarn" is not supported'),
        ({"quantization_config": {"quant_method": "gptq"}}, "quantization_config"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ({"hidden_act": "relu2"}, "hidden_act"),
        ({"num_key_value_heads": 3}, "must divide"),
        ({"head_dim": 4}, "q_proj.weight is 32:32, but"),
        ({"tie_word_embeddings": False}, "lm_head.weight is missing"),
        ({"max_position_embeddings": "long"}, "max_position_embeddings must be"),
    ],
)
def test_an_unsupported_config_is_named(tool, changes, named):
    assert named in tool.error("check", write_language_model(**changes))


def test_damaged_model_files_are_named(tool, lm):
    tool.run("export", lm, "--output", "m.gguf")
    whole = Path("m.gguf").read_bytes()
    for length in (0, 10, 2000, len(whole) - 40):
        Path("cut.gguf").write_bytes(whole[:length])
        assert ("cut short" if length else "not a GGUF") in tool.error("check", "cut.gguf")
    place = whole.index(b"token_embd.weight") + len("token_embd.weight") + 4 + 16
    Path("cut.gguf").write_bytes(whole[:place] + b"\x0a" + whole[place + 1 :])
    assert "token_embd.weight is of type Q2_K" in tool.error("check", "cut.gguf")

    tensors, _ = read_safetensors("lm/model.safetensors")
    write_safetensors("lm/model.safetensors", {**tensors, "score.weight": np.zeros((2, 32), "f4")})
    assert "score.weight is no part" in tool.error("check", lm)
    write_safetensors(
        "lm/model.safetensors", {**tensors, "model.norm.weight": np.full(32, np.nan, "f4")}
    )
    assert "not finite" in tool.error("generate", lm, "--prompt", "a")
    pointer = "version https://git-lfs.github.com/spec/v1\n"
    Path("lm/tokenizer.json").write_text(pointer)
    assert "tokenizer.json: this is a Git LFS pointer" in tool.error(
        "generate", lm, "--prompt", "a"
    )
    Path("lm/model.safetensors").write_text(pointer)
    assert "model.safetensors: this is a Git LFS pointer" in tool.error("check", lm)
    Path("lm/model.safetensors").unlink()
    Path("lm/model.safetensors.index.json").write_text(
        json.dumps({"weight_map": dict.fromkeys(tensors, "model-1.safetensors")})
    )
    assert "shard model-1.safetensors is missing" in tool.error("check", lm)


def test_generating_ends_when_its_reader_has_left(tool):
    model = write_language_model(max_position_embeddings=1 << 20)
    with tool.start(
        "generate",
        model,
        "--prompt",
        "a",
        "--max-tokens",
        1 << 20,
        "--json",
        stderr=subprocess.DEVNULL,
    ) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.wait(60) == 1
