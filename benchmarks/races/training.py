"""Training steps on one thread against PyTorch's best float32, and against its bf16 autocast."""

import json
from collections.abc import Iterator
from pathlib import Path

from compare import Contest
from harness import CACHE, WORKLOADS, model_path, steps_for

from races import Clock, Race

SECONDS = 0.4
LEAST = {"mlp": 1.9, "lstm": 1.5, "transformer": 1.3, "plain_cnn": 1.8, "wide_lstm": 1.6}
# Finding PyTorch's best setting takes minutes.
SETTINGS = CACHE / "pytorch-settings.json"


def ours(model: Path, *options: str) -> Clock:
    contest = Contest(model, 1, False)
    steps = steps_for(contest.ours(3, *options), SECONDS)
    return lambda: contest.ours(steps, *options)


def pytorch(model: Path, bf16: bool = False) -> Clock:
    contest = Contest(model, 1, False)
    steps = min(steps_for(contest.ours(3), SECONDS / 2), 1000)
    known = json.loads(SETTINGS.read_text()) if SETTINGS.exists() else {}
    key = f"{model.stem} {'bf16' if bf16 else 1}"
    if key not in known:
        known[key] = contest.best_setting(steps, ["bf16"] if bf16 else None)
        SETTINGS.write_text(json.dumps(known, indent=1))
    return lambda: contest.pytorch(known[key], steps)


def float32(_: Path) -> Iterator[Race]:
    for name in (*WORKLOADS, "plain_cnn", "wide_lstm"):
        path = model_path(name)
        mean = ("the seven workloads", 2.25) if name in WORKLOADS else None
        yield Race(
            f"step, `{name}`",
            "tool",
            "PyTorch",
            ours(path),
            pytorch(path),
            LEAST.get(name),
            mean=mean,
        )


def bf16(_: Path) -> Iterator[Race]:
    for name in WORKLOADS:
        path = model_path(name)
        clocks = ours(path, "--precision", "bf16"), pytorch(path, bf16=True)
        mean = ("the seven in bf16", 2.3)
        yield Race(f"step in bf16, `{name}`", "tool", "its autocast", *clocks, 1.4, mean=mean)
