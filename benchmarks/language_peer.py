"""PEFT's side of compare_language.py: LoRA steps on random tokens, or an epoch of samples."""

import argparse
import json
import resource
import statistics
import time
from pathlib import Path
from typing import Any

import peft
import torch
import transformers

MODES = ("eager", "bf16", "compile", "compile_bf16")
NOT_SCORED = -100


def padded(samples: list[Any]) -> dict[str, torch.Tensor]:
    """Padding follows each sample, where causal attention needs no mask for it."""
    tokens = torch.zeros(len(samples), max(len(s["tokens"]) for s in samples), dtype=torch.long)
    labels = torch.full_like(tokens, NOT_SCORED)
    for row, sample in enumerate(samples):
        own = torch.tensor(sample["tokens"])
        tokens[row, : len(own)] = own
        labels[row, : len(own)] = torch.where(torch.tensor(sample["scored"]) == 1, own, NOT_SCORED)
    return {"input_ids": tokens, "labels": labels}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--mode", choices=MODES, default="eager")
    for name, default in {"batch": 2, "length": 256, "threads": 2, "steps": 4}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--samples", type=Path, help="what the tool's tokenize has printed")
    parser.add_argument("--save", help="a folder for the adapters")
    arguments = parser.parse_args()

    torch.set_num_threads(arguments.threads)
    dtype = torch.bfloat16 if "bf16" in arguments.mode else torch.float32
    base = transformers.AutoModelForCausalLM.from_pretrained(
        arguments.model, dtype=dtype, use_cache=False
    )
    model = peft.get_peft_model(base, peft.LoraConfig(r=8, target_modules="all-linear")).train()
    adam = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], 1e-3, fused=True)
    run: Any = torch.compile(model) if "compile" in arguments.mode else model

    if arguments.samples:
        samples = [json.loads(line) for line in arguments.samples.read_text().splitlines()]
        starts = range(0, len(samples), arguments.batch)
        batches = [padded(samples[first : first + arguments.batch]) for first in starts]
    else:
        shape = (arguments.steps + 1, arguments.batch, arguments.length)
        drawn = torch.randint(base.config.vocab_size, shape)
        batches = [{"input_ids": tokens, "labels": tokens} for tokens in drawn]
    times = []
    for batch in batches:
        start = time.perf_counter()
        run(**batch).loss.backward()
        adam.step()
        adam.zero_grad()
        times.append(time.perf_counter() - start)
    if arguments.save:
        model.save_pretrained(arguments.save)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"step_ms": 1000 * statistics.median(times[1:]), "peak_rss_mb": peak}))


if __name__ == "__main__":
    main()
