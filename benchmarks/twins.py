"""One model, its weights and one batch, both as files for the tool and as PyTorch objects."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import torch_peer
from safetensors.torch import save_file
from torch import Tensor


class Twins:
    """Writes weights.safetensors and batch.dat into `folder`."""

    def __init__(self, model: Path, folder: Path) -> None:
        torch.manual_seed(1)
        config = torch_peer.read_ini(model)
        self.network = torch_peer.build_network(config)
        for name, tensor in self.network.state_dict().items():
            # Normalisations start as the identity, which would hide a wrong layout or formula.
            if tensor.dim() == 1:
                tensor.add_(0.1 * torch.randn_like(tensor) * (0.1 if "bias" in name else 1))
        self.initial = {k: v.clone() for k, v in self.network.state_dict().items()}
        self.inputs = torch.randn(int(config["model"]["batch_size"]), *self.network.input_shape)
        classes = self.initial[f"{self.network.nodes[-1].name}.bias"].numel()
        self.labels = torch.randint(classes, self.inputs.shape[:1])

        self.weights = folder / "weights.safetensors"
        self.batch = folder / "batch.dat"
        save_file(self.initial, self.weights)
        records = torch.cat([self.inputs.flatten(1), F.one_hot(self.labels, classes)], dim=1)
        records.numpy().astype(np.float32).tofile(self.batch)

    def trainable(self) -> dict[str, Tensor]:
        return {k: v for k, v in self.network.named_parameters() if v.requires_grad}

    def loss_of(self, network: torch_peer.Network, dtype: torch.dtype) -> Tensor:
        return F.cross_entropy(network(self.inputs.to(dtype)), self.labels)

    def backward(self, dtype: torch.dtype = torch.float32) -> float:
        """Leaves the batch's gradients in the network, and gives its loss."""
        self.network.to(dtype).zero_grad()
        loss = self.loss_of(self.network, dtype)
        torch.autograd.backward(loss)
        return loss.item()

    def sgd_options(self, rate: float, steps: int) -> list[str]:
        """For `nntrainer train`: plain gradient descent on the batch, from the weights."""
        return [
            *("--weights", str(self.weights), "--data", str(self.batch), "--epochs", str(steps)),
            *("--set", "optimizer.type=sgd"),
            *("--set", f"learningratescheduler.learning_rate={rate}"),
        ]
