"""Times language models against PEFT and llama.cpp in turns, and measures memory and quality."""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from harness import (
    CACHE,
    HELD_TO_AVX2,
    ROOT,
    TOOL,
    bench,
    figures,
    preload,
    print_header,
    print_row,
    spread,
)
from language_models import shaped_like, smol
from language_peer import MODES
from safetensors.torch import load_file

PEER = ROOT / "benchmarks/language_peer.py"
THREADS = (1, 2)
STEPS = 3
NEW_TOKENS = 128
PROMPT = "Day {}: the ferry left the harbour early, and we counted the islands on the way. "


def tool(*arguments: object) -> Any:
    return figures([TOOL, *arguments, "--json"])


def seconds(run: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    run(*arguments)
    return time.perf_counter() - start


def our_step(model: Path, threads: int, length: int, *options: str) -> Any:
    return bench(model, threads, STEPS, "--warmup", "1", "--length", str(length), *options)


class Comparison:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.best: dict[tuple[int, bool], str] = {}
        self.all_hold = True

    def row(
        self, what: str, measured: object, value: float, low: float, high: float = math.inf
    ) -> None:
        holds = low <= value <= high
        self.all_hold &= holds
        bounds = [f"at least {low}"] * (low > 0) + [f"at most {high}"] * (high < math.inf)
        print_row(
            what, measured, ", ".join(bounds), ("holds" if holds else "MISSED") * bool(bounds)
        )

    def report(self, what: str, pairs: list[tuple[float, float]], least: float) -> None:
        """Each pair has our tokens a second and the peer's."""
        ratios = [a / b for a, b in pairs]
        medians = " against ".join(
            f"{statistics.median(side):.0f}" for side in zip(*pairs, strict=True)
        )
        self.row(what, f"{medians} tokens/s: {spread(ratios)}", statistics.median(ratios), least)

    def peer(
        self,
        script: Path,
        model: Path,
        threads: int,
        mode: str,
        *options: object,
        avx2: bool = False,
    ) -> Any:
        # PyTorch crashes on a cache that it filled for another instruction set.
        compiled = CACHE / ("inductor-avx2" if avx2 else "inductor")
        settings = {"TORCHINDUCTOR_CACHE_DIR": str(compiled)} | (HELD_TO_AVX2 if avx2 else {})
        settings |= {} if self.arguments.stock else {"LD_PRELOAD": preload()}
        return figures(
            [sys.executable, script, model, "--threads", threads, "--mode", mode, *options],
            settings,
        )

    def peer_step(self, model: Path, threads: int, length: int, mode: str, avx2: bool) -> float:
        options = ["--length", length, "--steps", STEPS]
        return float(
            self.peer(self.arguments.peer, model, threads, mode, *options, avx2=avx2)["step_ms"]
        )

    def best_mode(self, threads: int, avx2: bool) -> str:
        if (threads, avx2) not in self.best:
            # Held to AVX2, bf16 has no instructions of its own.
            modes = [mode for mode in self.arguments.modes if not (avx2 and "bf16" in mode)]
            times = {mode: self.peer_step(smol(), threads, 256, mode, avx2) for mode in modes}
            print(f"PyTorch's ms a step, {threads=}, {avx2=}: {times}", file=sys.stderr)
            self.best[threads, avx2] = min(times, key=times.__getitem__)
        return self.best[threads, avx2]

    def race_steps(
        self, model: Path, threads: int, length: int, avx2: bool, least: float, rounds: int = 0
    ) -> None:
        mode = self.best_mode(threads, avx2)
        held = ["--instruction-set", "avx2"] * avx2
        pairs = [
            (
                our_step(model, threads, length, *held)["tokens_per_s"],
                2000 * length / self.peer_step(model, threads, length, mode, avx2),
            )
            for _ in range(rounds or self.arguments.rounds)
        ]
        what = f"{model.name}, 2 x {length}, threads {threads}{', AVX2' * avx2}; {mode}"
        self.report(what, pairs, least)

    def steps(self) -> None:
        for threads in THREADS:
            self.race_steps(smol(), threads, 256, False, 2.0)

    def avx2(self) -> None:
        for threads in THREADS:
            self.race_steps(smol(), threads, 256, True, 1.4)

    def others(self) -> None:
        for length in self.arguments.lengths:
            self.race_steps(smol(), 2, length, False, 0, 1)
        self.race_steps(shaped_like("Qwen2-0.5B"), 2, 256, False, 0, 1)

    def train(self, delta: str, *options: object) -> None:
        data = self.arguments.instructions / "train.jsonl"
        tool("train", smol(), "--data", data, "--save-delta", delta, *options)

    def race_epoch(self, threads: int) -> None:
        # Every new length would be compiled again.
        mode = self.best_mode(threads, False).replace("compile_", "").replace("compile", "eager")
        options = ["--samples", "samples.jsonl", "--save", "adapter"]
        ours = seconds(self.train, f"epoch{threads}.safetensors", "--threads", threads)
        peer = seconds(self.peer, PEER, smol(), threads, mode, *options)
        measured = f"{ours:.1f} against {peer:.1f} s: {peer / ours:.2f}"
        self.row(f"an epoch of chats, threads {threads}; {mode}", measured, peer / ours, 3.0)

    def epoch(self) -> None:
        # The peer is spared the tokenizing.
        data = self.arguments.instructions / "train.jsonl"
        command = [TOOL, "tokenize", smol(), "--data", data, "--json"]
        Path("samples.jsonl").write_bytes(subprocess.check_output(list(map(str, command))))
        for threads in THREADS:
            self.race_epoch(threads)
        one, two = (load_file(f"epoch{threads}.safetensors") for threads in THREADS)
        differing = sum(not torch.equal(one[name], two[name]) for name in one)
        self.row("tensors that differ between 1 and 2 threads", differing, differing, 0, 0)

    def race_generation(self, threads: int) -> None:
        prompt = "".join(PROMPT.format(day) for day in range(12))
        options = [
            "--raw",
            "--prompt",
            prompt,
            "--max-tokens",
            NEW_TOKENS + 1,
            "--threads",
            threads,
        ]
        rates: dict[str, list[tuple[float, float]]] = {"prompt": [], "new": []}
        for _ in range(2 * self.arguments.rounds - 1):
            ours = tool("generate", smol(), *options)
            read = ours["prompt_tokens"]

            def llama(*test: object) -> float:
                common = ["llama-bench", "-m", "q8.gguf", "-t", threads, "-r", 1, "-o", "jsonl"]
                return max(
                    float(figures([*common, "-fa", fa, *test])["avg_ts"]) for fa in ("on", "off")
                )

            rates["prompt"].append((read / ours["prompt_seconds"], llama("-p", read, "-n", 0)))
            new = (len(ours["tokens"]) - 1) / ours["seconds"]
            rates["new"].append((new, llama("-p", 0, "-n", NEW_TOKENS, "-d", read)))
        for kind, pairs in rates.items():
            self.report(f"generate, {kind} tokens, threads {threads}; llama.cpp", pairs, 1.0)

    def generation(self) -> None:
        tool("export", smol(), "--quantize", "int8", "--output", "q8.gguf")
        for threads in THREADS:
            self.race_generation(threads)
            options = ["--prompt", "Name three rivers.", "--max-tokens", 1, "--threads", threads]
            wait = statistics.median(seconds(tool, "generate", smol(), *options) for _ in range(5))
            self.row(f"start to first token, threads {threads}", f"{wait:.2f} s", wait, 0, 1)

    def quality(self) -> None:
        test = self.arguments.instructions / "test.jsonl"
        lines = test.read_text().splitlines(keepends=True)
        Path("few.jsonl").write_text("".join(lines[:2]))
        before, after = {}, {}
        for precision in ("float32", "int8"):
            chosen = ["--precision", precision]
            self.train(f"{precision}.safetensors", *chosen)
            loss = ["eval", smol(), "--data", test, *chosen]
            before[precision] = tool(*loss)["loss"]
            after[precision] = tool(*loss, "--delta", f"{precision}.safetensors")["loss"]
        self.row(
            "loss before: int8, float32",
            f"{before['int8']:.4f}, {before['float32']:.4f}",
            abs(before["int8"] - before["float32"]),
            0,
            0.03,
        )
        self.row(
            "held-out loss: int8, float32",
            f"{after['int8']:.4f}, {after['float32']:.4f}",
            abs(after["int8"] / after["float32"] - 1),
            0,
            0.01,
        )

        tool("export", smol(), "--only-trained", "--initial", "--output", "start.safetensors")
        for when, start in {"at the start": "start", "after the epoch": "float32"}.items():
            exact, rounded = (gradient(f"{start}.safetensors", p) for p in ("float32", "int8"))
            cosine = torch.cosine_similarity(exact, rounded, 0).item()
            self.row(f"gradient's cosine {when}", f"{cosine:.4f}", cosine, 0.99)

    def budget(self, model: Path, threads: int, mib: int, slowest: float) -> None:
        budget = ["--memory-budget", f"{mib}M"]
        runs = [
            (our_step(model, threads, 256, *budget), our_step(model, threads, 256))
            for _ in range(self.arguments.rounds)
        ]
        what = f"{model.name} in {mib}M, threads {threads}"
        peak = max(held["peak_rss_mb"] for held, _ in runs)
        self.row(what, f"{peak:.0f} MiB", peak, 0, mib)
        ratios = [held["step_ms"] / free["step_ms"] for held, free in runs]
        self.row(f"{what}: time", spread(ratios), statistics.median(ratios), 0, slowest)

    def memory(self) -> None:
        for length in (256, 512, 1024, 2048):
            peak = bench(smol(), 2, 1, "--warmup", "1", "--length", str(length))["peak_rss_mb"]
            self.row(
                f"{length} tokens a sample",
                f"{peak:.0f} MiB",
                peak,
                0,
                450 if length == 256 else math.inf,
            )
        for threads in THREADS:
            self.budget(smol(), threads, 256, 1.5)
            self.budget(shaped_like("SmolLM2-360M"), threads, 192, 2.5)


def gradient(start: str, precision: str) -> torch.Tensor:
    """It is what one step of SGD at a rate of 1 takes away."""
    sgd = ["--set", "optimizer.type=sgd", "--set", "optimizer.learning_rate=1"]
    files = ["--data", "few.jsonl", "--delta", start, "--save-delta", "step.safetensors"]
    tool("train", smol(), *files, *sgd, "--precision", precision)
    before, after = load_file(start), load_file("step.safetensors")
    return torch.cat([(before[name].double() - after[name]).flatten() for name in sorted(before)])


PARTS = ("steps", "avx2", "others", "epoch", "generation", "quality", "memory")


def main() -> int:
    def absolute(path: str) -> Path:
        return Path(path).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="PyTorch's")
    parser.add_argument("--lengths", nargs="+", type=int, default=[77, 600], help="for `others`")
    parser.add_argument("--peer", type=absolute, default=PEER, help="another script for the steps")
    parser.add_argument("--stock", action="store_true", help="preloads no libraries into PyTorch")
    parser.add_argument(
        "--instructions",
        type=absolute,
        metavar="FOLDER",
        help="with train.jsonl and test.jsonl; without it, the epoch and quality are left out",
    )
    arguments = parser.parse_args()

    comparison = Comparison(arguments)
    print_header("", "measured", "target", "")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in arguments.parts:
            if part in ("epoch", "quality") and not arguments.instructions:
                print_row(part, "needs --instructions", "", "SKIPPED")
            else:
                getattr(comparison, part)()
    return 0 if comparison.all_hold else 1


if __name__ == "__main__":
    sys.exit(main())
