"""What transformers and PEFT make of the samples that the tool's `tokenize` prints."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import peft
import torch
import transformers

Sample = Mapping[str, Sequence[int]]
NOT_SCORED = -100


def load(folder: Path | str, adapter: Path | str | None = None) -> Any:
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    if adapter is None:
        return model
    return peft.PeftModel.from_pretrained(model, str(adapter), is_trainable=True)


def summed_loss(model: Any, sample: Sample) -> torch.Tensor:
    """Of one sample on its own, so that no padding or packing is involved."""
    tokens = torch.tensor(sample["tokens"])
    labels = torch.where(torch.tensor(sample["scored"]) == 1, tokens, NOT_SCORED)
    logits = model(input_ids=tokens[None], use_cache=False).logits[0]
    return torch.nn.functional.cross_entropy(logits[:-1], labels[1:], reduction="sum")


def scored_count(samples: Sequence[Sample]) -> int:
    return sum(sum(sample["scored"]) for sample in samples)


def mean_loss(model: Any, samples: Sequence[Sample]) -> float:
    with torch.no_grad():
        return sum(summed_loss(model, sample).item() for sample in samples) / scored_count(samples)


def adam(model: Any, rate: float = 1e-3) -> torch.optim.Optimizer:
    """The tool's default."""
    return torch.optim.Adam([p for p in model.parameters() if p.requires_grad], rate)


def step(model: Any, optimizer: torch.optim.Optimizer, samples: Sequence[Sample]) -> float:
    """Return the loss before the update."""
    optimizer.zero_grad()
    total = 0.0
    for sample in samples:
        loss = summed_loss(model, sample) / scored_count(samples)
        loss.backward()  # type: ignore[no-untyped-call]
        total += loss.item()
    optimizer.step()
    return total


def greedy(model: Any, prompt: Sequence[int], count: int, stops: Sequence[int]) -> list[int]:
    """The new tokens, without the one that stops them."""
    tokens = torch.tensor([list(prompt)])
    result = model.generate(
        input_ids=tokens,
        attention_mask=torch.ones_like(tokens),
        max_new_tokens=count,
        do_sample=False,
        eos_token_id=list(stops),
        pad_token_id=stops[0],
    )
    return [token for token in result[0, len(prompt) :].tolist() if token not in stops]
