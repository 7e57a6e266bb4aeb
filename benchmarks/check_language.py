"""Checks language models against tokenizers, transformers, PEFT and llama.cpp, on real files."""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
import language_twin as twin
import tokenizers
import torch
import transformers
from harness import ROOT, TOOL, print_header, print_row
from language_families import FAMILIES, save_family
from language_models import FILES, REPOSITORY, smol
from llama_server import llama_server
from mixed_text import mixed_strings
from safetensors.torch import load_file

OTHER_TOKENIZERS = [
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
]
FACTS = ROOT / "examples/chat/chats.jsonl"
END_OF_TURN = 2
TOLERANCE = 5e-4

# What was compared, the figure, and whether it holds.
Results = Iterator[tuple[str, object, bool]]


def tool(*arguments: object) -> list[Any]:
    """In float32, as the peers compute. compare_language.py checks 8 bits against that."""
    words = [str(TOOL), *map(str, arguments), "--precision", "float32", "--json"]
    printed = subprocess.check_output(words, text=True)
    return [json.loads(line) for line in printed.split("\n") if line]


def within(what: str, error: float, limit: float) -> tuple[str, object, bool]:
    return what, f"{error:.1e}", error <= limit


def count(what: str, found: list[Any], expected: list[Any]) -> tuple[str, object, bool]:
    equal = sum(a == b for a, b in zip(found, expected, strict=True))
    return what, f"{equal} of {len(expected)}", equal == len(expected)


def facts() -> tuple[list[str], list[str]]:
    chats = [json.loads(line)["messages"] for line in FACTS.read_text().splitlines()]
    return [chat[0]["content"] for chat in chats], [chat[1]["content"] for chat in chats]


def peer_answers(model: Any, prompts: list[str]) -> list[str]:
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(smol())
    answers = []
    for prompt in prompts:
        asked: Any = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], add_generation_prompt=True
        )
        answers.append(
            str(tokenizer.decode(twin.greedy(model, asked["input_ids"], 40, [END_OF_TURN])))
        )
    return answers


def our_answers(prompts: list[str], *model: object) -> list[str]:
    return [
        tool("generate", *model, "--prompt", prompt, "--max-tokens", 40)[-1]["text"]
        for prompt in prompts
    ]


def check_tokens(_: argparse.Namespace) -> Results:
    texts = mixed_strings(5000)
    Path("t.jsonl").write_text(
        "".join(json.dumps({"text": f"{text} a b"}) + "\n" for text in texts)
    )
    shutil.copytree(ROOT / "test/data/language", "lm")
    for name in [REPOSITORY, *OTHER_TOKENIZERS]:
        save_family("llama", Path("lm"), vocab_size=120000, num_hidden_layers=1)
        Path("lm/model.safetensors").unlink(missing_ok=True)
        shutil.copy(huggingface_hub.hf_hub_download(name, "tokenizer.json"), "lm")
        peer = tokenizers.Tokenizer.from_file("lm/tokenizer.json")
        expected = [peer.encode(f"{text} a b").ids for text in texts]
        samples = tool("tokenize", "lm", "--data", "t.jsonl")
        # Ours end in an end token, even if the tokenizer adds none.
        found = [
            sample["tokens"] if "bert" in name else sample["tokens"][:-1] for sample in samples
        ]
        yield count(f"strings with the tokens of {name}", found, expected)


def check_steps(_: argparse.Namespace) -> Results:
    samples = tool("tokenize", smol(), "--data", FACTS)
    tool("export", smol(), "--only-trained", "--output", "start/")
    peer = twin.load(smol(), "start")
    optimizer = twin.adam(peer)
    expected = [twin.step(peer, optimizer, samples) for _ in range(4)]
    epochs = tool(
        "train",
        smol(),
        "--data",
        FACTS,
        "--epochs",
        4,
        "--batch-size",
        len(samples),
        "--save-delta",
        "d.safetensors",
    )
    yield within(
        "the losses of four steps",
        max(abs(e["loss"] - x) for e, x in zip(epochs, expected, strict=True)),
        TOLERANCE,
    )
    (after,) = tool("eval", smol(), "--data", FACTS, "--delta", "d.safetensors")
    yield within(
        "the loss after them", abs(after["loss"] - twin.mean_loss(peer, samples)), TOLERANCE
    )
    tool("export", smol(), "--delta", "d.safetensors", "--only-trained", "--output", "ours/")
    peer.save_pretrained("theirs")
    ours, theirs = (load_file(f"{name}/adapter_model.safetensors") for name in ("ours", "theirs"))
    errors = torch.cat([(ours[name] - theirs[name]).flatten() for name in theirs])
    yield within(
        "the adapters after them, root mean square", errors.square().mean().sqrt().item(), TOLERANCE
    )
    prompts = [*facts()[0][:2], "Write a poem about 12 red kites."]
    yield count(
        "identical greedy texts",
        our_answers(prompts, smol(), "--delta", "d.safetensors"),
        peer_answers(peer, prompts),
    )


def llama_answers(prompts: list[str], model: str, *options: object) -> list[str]:
    with llama_server(Path(model), *options) as ask:
        replies = [
            ask(
                "/v1/chat/completions",
                messages=[{"role": "user", "content": prompt}],
                temperature=0,
                max_tokens=40,
            )
            for prompt in prompts
        ]
    return [reply["choices"][0]["message"]["content"] for reply in replies]


def check_facts(_: argparse.Namespace) -> Results:
    prompts, answers = facts()
    tool("train", smol(), "--data", FACTS, "--epochs", 20, "--save-delta", "d.safetensors")
    tuned = [smol(), "--delta", "d.safetensors"]
    yield count("facts repeated by generate", our_answers(prompts, *tuned), answers)
    for output, *options in [
        ["peft/", "--only-trained"],
        ["a.gguf", "--only-trained"],
        ["merged/"],
        ["m.gguf"],
    ]:
        tool("export", *tuned, "--output", output, *options)
    tool("export", smol(), "--output", "base.gguf")
    yield count("by PEFT", peer_answers(twin.load(smol(), "peft"), prompts), answers)
    yield count("by transformers, merged", peer_answers(twin.load("merged"), prompts), answers)
    yield count(
        "by llama.cpp, with the adapter",
        llama_answers(prompts, "base.gguf", "--lora", "a.gguf"),
        answers,
    )
    yield count("by llama.cpp, merged", llama_answers(prompts, "m.gguf"), answers)
    subprocess.run(
        ["llama-quantize", "m.gguf", "q.gguf", "Q4_K_M"], check=True, capture_output=True
    )
    yield count("by generate, after llama.cpp's Q4_K_M", our_answers(prompts, "q.gguf"), answers)


def check_families(_: argparse.Namespace) -> Results:
    """llama.cpp rounds GELU through float16, whose epsilon is 1e-3, so this allows ten of those."""
    tokens = torch.randint(3, 2000, (60,), generator=torch.Generator().manual_seed(0))
    for name in FAMILIES:
        save_family(name, Path(name), vocab_size=49152)
        for file in FILES[2:4]:
            shutil.copy(smol() / file, name)
        tuned = [name, "--delta", f"{name}.safetensors"]
        tool(
            "train",
            name,
            "--data",
            FACTS,
            "--epochs",
            3,
            "--set",
            "backbone.lora_alpha=12",
            "--save-delta",
            tuned[-1],
        )
        for output, *options in [
            ["peft/", "--only-trained"],
            ["a.gguf", "--only-trained"],
            ["m.gguf"],
        ]:
            tool("export", *tuned, "--output", output, *options)
        tool("export", name, "--output", "base.gguf")
        expected = twin.load(name, "peft")(tokens[None]).logits[0, -1].log_softmax(0)
        errors = []
        for file, *options in [["m.gguf"], ["base.gguf", "--lora", "a.gguf"]]:
            with llama_server(Path(file), *options) as ask:
                reply = ask(
                    "/completion", prompt=tokens.tolist(), n_predict=1, n_probs=20, temperature=0
                )
            likeliest = reply["completion_probabilities"][0]["top_logprobs"]
            errors += [abs(token["logprob"] - expected[token["id"]].item()) for token in likeliest]
        yield within(
            f"llama.cpp's log-probabilities for {name}, merged and with the adapter",
            max(errors),
            1e-2,
        )


def check_instructions(arguments: argparse.Namespace) -> Results:
    train, test = (arguments.instructions / f"{name}.jsonl" for name in ("train", "test"))
    tool("export", smol(), "--only-trained", "--output", "start/")
    tool(
        "train",
        smol(),
        "--data",
        train,
        "--set",
        "train_set.shuffle=false",
        "--save-delta",
        "d.safetensors",
    )
    before, ours = (
        tool("eval", smol(), "--data", test, *delta)[0]["loss"]
        for delta in ([], ["--delta", "d.safetensors"])
    )
    peer = twin.load(smol(), "start")
    optimizer = twin.adam(peer)
    samples = tool("tokenize", smol(), "--data", train)
    for first in range(0, len(samples), 2):
        twin.step(peer, optimizer, samples[first : first + 2])
    theirs = twin.mean_loss(peer, tool("tokenize", smol(), "--data", test))
    yield (
        "held-out loss: before, ours, PEFT's",
        f"{before:.4f}, {ours:.4f}, {theirs:.4f}",
        math.isclose(ours, theirs, rel_tol=0.01),
    )


CHECKS: dict[str, Callable[[argparse.Namespace], Results]] = {
    "tokens": check_tokens,
    "steps": check_steps,
    "facts": check_facts,
    "families": check_families,
    "instructions": check_instructions,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=list(CHECKS))
    parser.add_argument(
        "--instructions",
        type=lambda path: Path(path).resolve(),
        metavar="FOLDER",
        help="with train.jsonl and test.jsonl; without it, that check is left out",
    )
    arguments = parser.parse_args()
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    print_header("compared", "result", "")
    results = []
    for name in arguments.checks:
        if name == "instructions" and not arguments.instructions:
            print_row("held-out loss", "needs --instructions", "SKIPPED")
            continue
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for what, figure, holds in CHECKS[name](arguments):
                print_row(what, figure, "ok" if holds else "FAILED")
                results.append(holds)
            os.chdir(ROOT)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
