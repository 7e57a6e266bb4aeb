"""PyTorch's side of personalise.py. Each command prints one line of JSON."""

import argparse
import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
CLASSES, CUES, TOKENS = 4, 8, 128

Figures = dict[str, Any]


def array(folder: Path, name: str) -> Tensor:
    return torch.from_numpy(np.load(folder / f"{name}.npy"))


def frozen_resnet() -> Callable[[Tensor], Tensor]:
    """From grey bytes to features."""
    import timm

    backbone: Any = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    backbone = backbone.to(memory_format=torch.channels_last)

    def features(images: Tensor) -> Tensor:
        with torch.no_grad():
            x = functional.interpolate(images[:, None] / 255, 224, mode="bilinear")
            y: Tensor = backbone(
                ((x - MEAN) / DEVIATION).contiguous(memory_format=torch.channels_last)
            )
            return y

    return features


def vision(arguments: argparse.Namespace) -> Figures:
    images, labels = (array(arguments.folder, f"train-{name}") for name in ("images", "labels"))
    features = frozen_resnet()
    torch.manual_seed(0)
    head = nn.Linear(512, 10)
    optimizer = torch.optim.Adam(head.parameters(), 1e-3)
    start = time.perf_counter()
    cache = torch.cat([features(x) for x in torch.split(images, 32)]) if arguments.cache else None
    for _ in range(arguments.epochs):
        for batch in torch.split(torch.randperm(len(labels)), 32):
            x = features(images[batch]) if cache is None else cache[batch]
            optimizer.zero_grad()
            torch.autograd.backward(functional.cross_entropy(head(x), labels[batch]))
            optimizer.step()
    seconds = time.perf_counter() - start
    torch.save(head.state_dict(), arguments.folder / "peer-head.pt")
    return {"seconds": seconds}


def score(arguments: argparse.Namespace) -> Figures:
    images, labels = (array(arguments.folder, f"test-{name}") for name in ("images", "labels"))
    features, head = frozen_resnet(), nn.Linear(512, 10)
    head.load_state_dict(torch.load(arguments.folder / "peer-head.pt"))
    chosen = torch.cat([head(features(x)).argmax(1) for x in torch.split(images, 32)])
    return {"accuracy": (chosen == labels).double().mean().item()}


def make_task(arguments: argparse.Namespace) -> Figures:
    """Random tokens, among which a few are drawn from a small set that belongs to the class."""
    import pretrained

    random = np.random.default_rng(0)
    labels = random.integers(CLASSES, size=arguments.samples)
    cues = random.integers(2000, 30000, (CLASSES, CUES))
    tokens = random.integers(2000, 30000, (len(labels), TOKENS))
    for row, label in zip(tokens, labels, strict=True):
        row[random.choice(TOKENS // 2, CUES, replace=False)] = random.choice(cues[label], CUES)
    lengths = random.integers(TOKENS // 2, TOKENS + 1, (len(labels), 1))
    mask = (np.arange(TOKENS) < lengths).astype(np.int64)
    for name, values in (("tokens", tokens * mask), ("mask", mask), ("labels", labels)):
        np.save(arguments.folder / f"{name}.npy", values)
    return {"model": str(pretrained.onnx_file("minilm", "dynamo", pretrained.load("minilm")))}


class Adapted(nn.Module):
    def __init__(self, base: nn.Module, down: Tensor, up: Tensor) -> None:
        super().__init__()
        self.base, self.down, self.up = base, nn.Parameter(down), nn.Parameter(up)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.base(x) + functional.linear(functional.linear(x, self.down), self.up)
        return y


def adapted_minilm(start: dict[str, Tensor]) -> nn.Module:
    """With the adapters that the tool starts from."""
    import transformers

    bert: nn.Module = transformers.AutoModel.from_pretrained(
        "sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False
    )
    bert.eval().requires_grad_(False)
    for name, down in start.items():
        if found := re.search(r"(encoder\.layer\.\d+\.attention\.self\.\w+).*lora_A", name):
            up = start[name.replace("lora_A", "lora_B")]
            bert.set_submodule(found[1], Adapted(bert.get_submodule(found[1]), down, up))
    return bert


def lora(arguments: argparse.Namespace) -> Figures:
    from safetensors.torch import load_file

    start = load_file(arguments.folder / "start.safetensors")
    bert, head = adapted_minilm(start), nn.Linear(384, CLASSES)
    head.load_state_dict({name: start[f"head.{name}"] for name in ("weight", "bias")})
    trained = [p for p in (*bert.parameters(), *head.parameters()) if p.requires_grad]
    assert len(trained) == len(start)
    optimizer = torch.optim.Adam(trained, 1e-3)
    columns = [
        torch.split(array(arguments.folder, name), 8) for name in ("tokens", "mask", "labels")
    ]
    losses = []
    began = time.perf_counter()
    for tokens, mask, labels in list(zip(*columns, strict=True)) * arguments.epochs:
        states = bert(input_ids=tokens, attention_mask=mask)[0]
        pooled = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        loss = functional.cross_entropy(head(pooled), labels)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        losses.append(loss.item())
    means = np.reshape(losses, (arguments.epochs, -1)).mean(1).tolist()
    return {"seconds": time.perf_counter() - began, "initial_loss": losses[0], "losses": means}


def main() -> None:
    commands = {"vision": vision, "score": score, "make-task": make_task, "lora": lora}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--samples", type=int)
    parser.add_argument("--cache", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    print(json.dumps(commands[arguments.command](arguments)))


if __name__ == "__main__":
    main()
