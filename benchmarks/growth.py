"""How one epoch's time and peak memory grow when each kind of samples is ten times as large."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from harness import ROOT, TOOL

MODELS = ROOT / "benchmarks/jobs"
# Gets how many times the size, writes the samples, and gives the arguments of `train`.
Case = Callable[[int], Sequence[object]]


def table(name: str, header: str, rows: Iterator[str]) -> str:
    Path(name).write_text("\n".join([header, *rows]) + "\n")
    return name


def linear(keys: str) -> str:
    Path("linear.ini").write_text(
        f"[model]\nloss = cross\nbatch_size = 64\n[optimizer]\ntype = adam\n[train_set]\n{keys}\n"
        "[out]\ntype = fully_connected\nunit = 2\nactivation = softmax\n"
    )
    return "linear.ini"


def messy(times: int) -> Sequence[object]:
    rows = (
        f"12:00:00.000 -> {k % 97} room{k % 50} {'NA' if k > 9 else 1} {k % 2};"
        for k in range(100_000 * times)
    )
    return [
        linear("missing = previous\nvalid_split = 0.1"),
        "--data",
        table("log.txt", "Ready", rows),
    ]


def archive(times: int) -> Sequence[object]:
    labels = np.arange(20_000 * times) % 2
    np.savez_compressed(
        "a.npz", x=np.random.default_rng(0).random((len(labels), 64), "f4"), y=labels
    )
    return [linear(""), "--data", "a.npz"]


def recordings(count: int, length: int) -> Sequence[object]:
    header = ",".join(["recording", *"abcdefghijkl", "speaker"])
    rows = (
        f"{k}{f',{t % 7}' * 12},{k % 9}"
        for k in range(count)
        for t in range(length + length * (k % 10) // 10)
    )
    return [MODELS / "vowels.ini", "--data", table("takes.csv", header, rows), "--valid-split", 0.1]


def ratios(data: Path, encoder: str) -> Iterator[tuple[str, tuple[float, float]]]:
    def sounds(times: int) -> Sequence[object]:
        folder = data / "spoken-digits" / ("test" if times == 1 else "")
        files = sorted(folder.glob("**/*.wav"))
        for file in files:
            link = Path(f"sounds{times}", file.parent.name, file.name)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
        return [MODELS / "digits.ini", "--data", f"sounds{times}"]

    def texts(times: int) -> Sequence[object]:
        rows = (
            f"where is my card number {k}{' please' * (k % 9)},c{k % 77}"
            for k in range(500 * times)
        )
        model = [MODELS / "intents.ini", "--set", f"encoder.backbone={encoder}"]
        return [*model, "--data", table("texts.csv", "text,intent", rows)]

    cases: dict[str, Case] = {
        "a messy log": messy,
        ".npz": archive,
        "more recordings": lambda times: recordings(1000 * times, 20),
        "longer recordings": lambda times: recordings(200, 100 * times),
        "sounds": sounds,
        "texts": texts,
    }
    for name, case in cases.items():
        small, large = (cost(case(times)) for times in (1, 10))
        yield name, (large[0] / small[0], large[1] / small[1])


def cost(arguments: Sequence[object]) -> tuple[float, float]:
    """Seconds and KiB, the least of three runs."""
    timed = [
        "/usr/bin/time",
        "-o",
        "cost.txt",
        "-f",
        "%e %M",
        TOOL,
        "train",
        *arguments,
        "--epochs",
        1,
    ]
    costs = []
    for _ in range(3):
        subprocess.run([str(word) for word in timed], check=True, capture_output=True)
        costs.append([float(figure) for figure in Path("cost.txt").read_text().split()])
    return min(each[0] for each in costs), min(each[1] for each in costs)
