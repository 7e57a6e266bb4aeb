"""The models of benchmarks/jobs in PyTorch, from the same files to a saved model.

Prints one JSON line: the test accuracy, the seconds that it took after its imports, and the system's
monotonic clock when it had saved.
"""

import argparse
import csv
import json
import time
import wave
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn

Batches = Callable[[Tensor], Any]
# The seconds when the model was saved, and the test accuracy.
Result = tuple[float, float]


def fit(
    model: nn.Module,
    inputs: Batches,
    labels: Tensor,
    *,
    epochs: int,
    batch: int,
    decays: bool = False,
    smoothing: float = 0,
) -> float:
    """Trains and saves. Gives the clock at that moment."""
    optimizer = torch.optim.Adam(model.parameters(), 0.003, fused=True)
    steps = epochs * -(-len(labels) // batch)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps) if decays else None
    for _ in range(epochs):
        for rows in torch.split(torch.randperm(len(labels)), batch):
            optimizer.zero_grad()
            outputs = model(inputs(rows))
            loss = functional.cross_entropy(outputs, labels[rows], label_smoothing=smoothing)
            torch.autograd.backward(loss)
            optimizer.step()
            if schedule:
                schedule.step()
    save_file({k: v.contiguous() for k, v in model.state_dict().items()}, "peer.safetensors")
    model.eval()
    return time.monotonic()


def accuracy(outputs: Tensor, labels: Tensor) -> float:
    return (outputs.argmax(1) == labels).float().mean().item()


def numbered(names: list[str]) -> Tensor:
    return torch.tensor(np.unique(names, return_inverse=True)[1])


def rows_of(path: Path) -> list[list[str]]:
    with path.open(newline="") as file:
        return list(csv.reader(file))[1:]


class Speakers(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.steps = nn.GRU(12, 128)
        self.speaker = nn.Linear(128, 9)

    def forward(self, recordings: list[Tensor]) -> Any:
        if self.training:
            recordings = [x + 0.5 * 12**0.5 * (torch.rand_like(x) - 0.5) for x in recordings]
        states, _ = self.steps(rnn.pack_sequence(recordings, enforce_sorted=False))
        padded, lengths = rnn.pad_packed_sequence(states)
        return self.speaker(padded.sum(0) / lengths[:, None])


def vowels(data: Path, _: str) -> Result:
    def read(name: str) -> tuple[list[Tensor], Tensor]:
        takes = [list(rows) for _, rows in groupby(rows_of(data / name), lambda row: row[0])]
        recordings = [torch.tensor([[float(x) for x in r[1:-1]] for r in take]) for take in takes]
        return recordings, numbered([take[0][-1] for take in takes])

    recordings, labels = read("train.csv")
    deviation, mean = torch.std_mean(torch.cat(recordings), 0, correction=0)
    scaled = [(x - mean) / deviation for x in recordings]
    model = Speakers()
    saved = fit(
        model,
        lambda rows: [scaled[k] for k in rows],
        labels,
        epochs=60,
        batch=16,
        decays=True,
        smoothing=0.1,
    )
    recordings, labels = read("test.csv")
    return saved, accuracy(model([(x - mean) / deviation for x in recordings]), labels)


def log_mel(sounds: Tensor, rate: int, window: int, hop: int, bands: int) -> Tensor:
    """As samples:1:frames:bands."""
    top = 2595 * np.log10(1 + rate / 2 / 700)
    edges = 700 * (10 ** (np.linspace(0, top, bands + 2) / 2595) - 1)
    hertz = np.fft.rfftfreq(window, 1 / rate)
    filters = np.stack([np.interp(hertz, edges[k : k + 3], [0, 1, 0]) for k in range(bands)], 1)
    hann = torch.hann_window(window, dtype=sounds.dtype)
    waves = torch.stft(sounds, window, hop, window=hann, center=False, return_complex=True)
    power = (waves.real**2 + waves.imag**2).transpose(1, 2)
    return torch.log(power @ torch.tensor(filters, dtype=sounds.dtype) + 1e-6)[:, None]


def digits(data: Path, layout: str) -> Result:
    def read(name: str) -> tuple[Tensor, Tensor]:
        paths = sorted((data / name).glob("*/*.wav"))
        sounds = np.zeros((len(paths), 8000), np.float32)
        for sound, path in zip(sounds, paths, strict=True):
            with wave.open(str(path)) as file:
                levels = np.frombuffer(file.readframes(8000), np.int16)
            sound[: len(levels)] = levels / 32768
        parts = [
            log_mel(part, 8000, 256, 80, 40) for part in torch.split(torch.from_numpy(sounds), 64)
        ]
        return torch.cat(parts), numbered([path.parent.name for path in paths])

    layers: list[nn.Module] = []
    for before, after in [(1, 16), (16, 32), (32, 128)]:
        layers += [nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
    model: Any = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 10))
    if layout == "channels_last":
        model.to(memory_format=torch.channels_last)
    features, labels = read("train")
    saved = fit(
        model, features.__getitem__, labels, epochs=30, batch=32, decays=True, smoothing=0.1
    )
    features, labels = read("test")
    return saved, accuracy(model(features), labels)


def intents(data: Path, folder: str) -> Result:
    import transformers  # here, so that the other jobs do not load it

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    encoder = transformers.AutoModel.from_pretrained(folder).eval()

    def read(name: str) -> tuple[Tensor, Tensor]:
        texts, names = zip(*rows_of(data / name), strict=True)
        tokens = [torch.tensor(ids) for ids in tokenizer(list(texts))["input_ids"]]
        features = torch.empty(len(texts), encoder.config.hidden_size)
        with torch.no_grad():
            for rows in torch.split(torch.tensor([len(ids) for ids in tokens]).argsort(), 64):
                ids = rnn.pad_sequence([tokens[k] for k in rows], batch_first=True)
                mask = ids != 0
                states = encoder(input_ids=ids, attention_mask=mask).last_hidden_state
                features[rows] = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return features, numbered(list(names))

    features, labels = read("train.csv")
    model = nn.Linear(features.shape[1], 77)
    saved = fit(model, features.__getitem__, labels, epochs=20, batch=64)
    features, labels = read("test.csv")
    return saved, accuracy(model(features), labels)


def main() -> None:
    jobs = {job.__name__: job for job in (vowels, digits, intents)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--choice", default="", help="digits' layout, or the encoder's folder")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(arguments.seed)
    if arguments.job == "intents":
        from transformers import AutoTokenizer, BertModel  # noqa: F401 (they load lazily, which is not timed)
    start = time.monotonic()
    saved, score = jobs[arguments.job](arguments.data, arguments.choice)
    print(json.dumps({"seconds": saved - start, "saved_at": saved, "accuracy": score}))


if __name__ == "__main__":
    main()
