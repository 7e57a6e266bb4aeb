"""Runs the models of benchmarks/jobs on public data, and prints what each reaches beside its target.

DATA holds japanese-vowels/, spoken-digits/ and banking77/; docs/reference/performance.md says where
they come from. Our time is the whole process. PyTorch's is that of its fastest setting, up to its save,
both from its start and from after its imports. The status is 1 if a target is missed.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import growth
from harness import OPENBLAS_PINS, ROOT, TOOL, figures, preload, print_header, print_row
from huggingface_hub import snapshot_download

MODELS = ROOT / "benchmarks/jobs"
PEER = [sys.executable, ROOT / "benchmarks/jobs_peer.py"]
SEEDS = range(5)
FROM_START, FROM_FILES = "from its start", "after its imports"
missed: list[str] = []


def report(what: str, figure: float, least: float | None = None, most: float | None = None) -> None:
    target = (
        f"at least {least}" if least is not None else f"at most {most}" if most is not None else ""
    )
    print_row(what, f"{figure:.2f}", target)
    if (least is not None and figure < least) or (most is not None and figure > most):
        missed.append(what)


def tool(*arguments: object) -> list[Any]:
    command = [str(word) for word in [TOOL, *arguments, "--json"]]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)}:\n{result.stderr}")
    return [json.loads(line) for line in result.stdout.splitlines()]


def timed(*arguments: object) -> float:
    start = time.perf_counter()
    tool(*arguments)
    return time.perf_counter() - start


def percent_right(*arguments: object) -> float:
    return 100 * float(tool("eval", *arguments)[0]["accuracy"])


def fastest_peer(job: str, data: Path, choices: Sequence[str]) -> Callable[[int], Any]:
    """Tries each choice, with and without other libraries. Gives a call that runs the best."""
    settings = [
        (choice, variables) for choice in choices for variables in ({}, {"LD_PRELOAD": preload()})
    ]

    def run(setting: tuple[str, dict[str, str]], seed: int) -> Any:
        start = time.monotonic()
        found = figures([*PEER, job, data, "--choice", setting[0], "--seed", seed], setting[1])
        return found | {FROM_START: found["saved_at"] - start, FROM_FILES: found["seconds"]}

    best = min(settings, key=lambda setting: run(setting, 0)["seconds"])
    return lambda seed: run(best, seed)


def vowels(data: Path, _: int) -> None:
    data /= "japanese-vowels"
    model, ours = MODELS / "vowels.ini", []
    for seed in SEEDS:
        tool(
            "train", model, "--data", data / "train.csv", "--seed", seed, "--save", "w.safetensors"
        )
        ours.append(percent_right(model, "--weights", "w.safetensors", "--data", data / "test.csv"))
    report("vowels: % right, mean of five seeds", statistics.mean(ours), 96)
    report("vowels: % right, worst seed", min(ours))
    peers = [figures([*PEER, "vowels", data, "--seed", seed])["accuracy"] for seed in SEEDS]
    report("vowels: PyTorch's mean", 100 * statistics.mean(peers))


def race(
    name: str,
    ours: list[tuple[float, float]],
    peers: list[Any],
    right: float,
    ratio: dict[str, float],
) -> None:
    """`ours` has the seconds and the percentage of each round. `ratio` is the target, by its clock."""
    report(f"{name}: % right", statistics.mean(own[1] for own in ours), right)
    report(f"{name}: PyTorch's", 100 * statistics.mean(peer["accuracy"] for peer in peers))
    report(f"{name}: seconds", statistics.median(own[0] for own in ours))
    for clock in (FROM_START, FROM_FILES):
        ratios = [peer[clock] / own[0] for own, peer in zip(ours, peers, strict=True)]
        what = f"{name}: times PyTorch's speed {clock} ({min(ratios):.2f} to {max(ratios):.2f})"
        report(what, statistics.median(ratios), ratio.get(clock))


def digits(data: Path, rounds: int) -> None:
    data /= "spoken-digits"
    model, ours, peers = MODELS / "digits.ini", [], []
    peer = fastest_peer("digits", data, ["contiguous", "channels_last"])
    for seed in range(rounds):
        seconds = timed(
            "train", model, "--data", data / "train", "--seed", seed, "--save", "w.safetensors"
        )
        ours.append(
            (seconds, percent_right(model, "--weights", "w.safetensors", "--data", data / "test"))
        )
        peers.append(peer(seed))
    race("digits", ours, peers, 98, {FROM_FILES: 1.5})


def minilm() -> str:
    wanted = ["*.json", "*.txt", "model.safetensors"]
    return str(snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=wanted))


def intent_model(precision: str) -> list[object]:
    return [
        MODELS / "intents.ini",
        "--set",
        f"encoder.backbone={minilm()}",
        "--precision",
        precision,
    ]


def intents(data: Path, rounds: int) -> None:
    data /= "banking77"
    peer = fastest_peer("intents", data, [minilm()])
    ours: dict[str, list[tuple[float, float]]] = {"float32": [], "int8": []}
    peers = []
    for seed in range(rounds):
        for precision, results in ours.items():
            model = intent_model(precision)
            seconds = timed(
                "train",
                *model,
                "--data",
                data / "train.csv",
                "--seed",
                seed,
                "--save-delta",
                "d.safetensors",
            )
            results.append(
                (
                    seconds,
                    percent_right(*model, "--delta", "d.safetensors", "--data", data / "test.csv"),
                )
            )
        peers.append(peer(seed))
    race("intents", ours["float32"], peers, 92, {FROM_START: 1.3})
    race("intents in int8", ours["int8"], peers, 92, {FROM_START: 2.5})


def classes(data: Path, _: int) -> None:
    """Every seventh of Banking77's intents is held out, to be rejected and then added."""

    def read(name: str) -> list[list[str]]:
        with (data / "banking77" / name).open(newline="") as file:
            return list(csv.reader(file))

    def part(source: str, names: Sequence[str]) -> str:
        header, *rows = read(source)
        with Path("part.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *(row for row in rows if row[1] in names)])
        return "part.csv"

    names = sorted({row[1] for row in read("train.csv")[1:]})
    new = names[::7]
    old = [name for name in names if name not in new]
    model = [*intent_model("int8"), "--set", f"intent.unit={len(old)}"]
    tool("train", *model, "--data", part("train.csv", old), "--save-delta", "d.safetensors")
    model += ["--delta", "d.safetensors"]
    for share in (0.05, 0.2):
        for kind, chosen in [("known", old), ("held-out", new)]:
            answers = tool(
                "predict",
                *model,
                "--data",
                part("test.csv", chosen),
                "--set",
                f"model.reject={share}",
            )
            rejected = statistics.mean(answer["class"] is None for answer in answers)
            report(f"reject = {share}: % of {kind} intents rejected", 100 * rejected)
    before = percent_right(*model, "--data", part("test.csv", old))
    for count, name in enumerate(new[:3], 1):
        tool(
            "train",
            *model,
            "--add-class",
            name,
            "--data",
            part("train.csv", [name]),
            "--save-delta",
            "d.safetensors",
        )
        after = percent_right(*model, "--data", part("test.csv", old))
        report(
            f"new class {count}: points that the {len(old)} old ones have lost",
            before - after,
            most=3,
        )
        report(
            f"new class {count}: % right of the new",
            percent_right(*model, "--data", part("test.csv", new[:count])),
        )


def sizes(data: Path, _: int) -> None:
    for name, (time_ratio, memory_ratio) in growth.ratios(data, minilm()):
        report(f"{name}: time at ten times the size", time_ratio, most=12)
        report(f"{name}: peak memory at ten times the size", memory_ratio, most=10)


def main() -> None:
    jobs = {job.__name__: job for job in (vowels, digits, intents, classes, sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=list(jobs))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    for pin in OPENBLAS_PINS:
        os.environ.pop(pin, None)
    print_header("figure", "measured", "target")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in arguments.jobs:
            jobs[name](data, arguments.rounds)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
