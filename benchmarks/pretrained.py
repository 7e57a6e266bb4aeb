"""Real models, and their ONNX files, each of which is made once and kept."""

from collections.abc import Callable
from pathlib import Path

import torch
from harness import MODEL_CACHE
from onnx_parity import Peer, calibrate, export
from torch import Tensor, nn

# The libraries are imported where they are needed, so that each adds to its own model's memory only.

REPOSITORIES = {
    "resnet18": "timm/resnet18.a1_in1k",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
}


class Encoder(nn.Module):
    """Gives a transformers model plain arguments and one result."""

    def __init__(self, bert: nn.Module) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states: Tensor = self.bert(input_ids=input_ids, attention_mask=attention_mask)[0]
        return states


def images(count: int) -> Tensor:
    return torch.randn(count, 3, 224, 224)


def calibrated(module: nn.Module) -> Peer:
    return Peer(calibrate(module, lambda: [images(4)]), {"image": images(2)})


def from_torchvision(name: str) -> Peer:
    import torchvision

    return calibrated(torchvision.models.get_model(name))


def resnet18() -> Peer:
    import timm

    return Peer(timm.create_model("resnet18.a1_in1k", pretrained=True).eval(), {"image": images(2)})


def small_vit() -> Peer:
    import torchvision

    return calibrated(torchvision.models.VisionTransformer(224, 16, 4, 3, 192, 768))


def minilm() -> Peer:
    import transformers

    bert = transformers.AutoModel.from_pretrained(REPOSITORIES["minilm"], add_pooling_layer=False)
    mask = torch.ones(2, 24, dtype=torch.int64)
    mask[1, 17:] = 0
    tokens = torch.randint(1000, 30000, (2, 24)) * mask
    return Peer(Encoder(bert).eval(), {"input_ids": tokens, "attention_mask": mask})


MODELS: dict[str, Callable[[], Peer]] = {
    "resnet18": resnet18,
    "mobilenet_v2": lambda: from_torchvision("mobilenet_v2"),
    "mobilenet_v3": lambda: from_torchvision("mobilenet_v3_small"),
    "efficientnet_b0": lambda: from_torchvision("efficientnet_b0"),
    "vit": small_vit,
    "minilm": minilm,
}


def download(name: str) -> str | None:
    """Puts a model's files in the hub's local cache. Gives the reason if that is impossible."""
    import huggingface_hub

    try:
        for file in ("config.json", "model.safetensors") if name in REPOSITORIES else ():
            huggingface_hub.hf_hub_download(REPOSITORIES[name], file)
    except OSError as error:  # which the hub's errors of connection and HTTP are
        return f"cannot download {REPOSITORIES[name]}: {error}"
    return None


def load(name: str) -> Peer:
    torch.manual_seed(0)
    return MODELS[name]()


def onnx_file(name: str, exporter: str, peer: Peer) -> Path:
    path = MODEL_CACHE / f"{name}.{exporter}.onnx"
    MODEL_CACHE.mkdir(parents=True, exist_ok=True)
    return path if path.exists() else export(peer, path, exporter)
