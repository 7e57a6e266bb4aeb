"""Times training steps against PyTorch at its best, interleaved, and prints their ratios."""

import argparse
import json
import re
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import (
    CACHE,
    HELD_TO_AVX2,
    ROOT,
    WORKLOADS,
    bench,
    figures,
    model_path,
    preload,
    print_header,
    print_row,
    spread,
    steps_for,
)


@dataclass(frozen=True)
class Contest:
    model: Path
    threads: int
    avx2: bool

    def ours(self, steps: int, *options: str) -> float:
        held = ["--instruction-set", "avx2"] if self.avx2 else []
        return float(bench(self.model, self.threads, steps, *held, *options)["step_ms"])

    def pytorch(self, setting: str, steps: int) -> float:
        mode, *extras = setting.split("+")
        # PyTorch crashes on a cache that it filled for another instruction set.
        compiled = CACHE / ("inductor-avx2" if self.avx2 else "inductor")
        environment = {"TORCHINDUCTOR_CACHE_DIR": str(compiled)}
        environment |= HELD_TO_AVX2 if self.avx2 else {}
        environment |= {"LD_PRELOAD": preload()} if extras else {}
        options = ["--threads", self.threads, "--steps", steps, "--mode", mode]
        peer = [sys.executable, ROOT / "benchmarks/torch_peer.py", self.model, *options]
        return float(figures(peer, environment)["step_ms"])

    def best_setting(self, steps: int, modes: list[str] | None = None) -> str:
        has_images = "conv2d" in self.model.read_text()
        modes = modes or ["eager", "compile"] + ["channels_last"] * has_images
        times = {f"{mode}+preload": self.pytorch(f"{mode}+preload", steps) for mode in modes}
        stock = min(times, key=times.__getitem__).removesuffix("+preload")
        times[stock] = self.pytorch(stock, steps)
        # One trial on a shared machine can miss by a third, which would pick a weaker peer.
        close = [setting for setting in times if times[setting] < 1.4 * min(times.values())]
        for setting in close * (2 if len(close) > 1 else 0):
            times[setting] = min(times[setting], self.pytorch(setting, steps))
        return min(times, key=times.__getitem__)


def compare_training(races: list[Contest], args: argparse.Namespace) -> None:
    known = (
        json.loads(args.settings.read_text()) if args.settings and args.settings.exists() else {}
    )
    results = {}
    print_header("workload", "threads", "ours, ms", "PyTorch, ms", "its setting", "PyTorch / ours")
    for race in races:
        steps = steps_for(race.ours(3), args.seconds)
        key = f"{race.model.stem} {race.threads}" + " avx2" * race.avx2
        if key not in known:
            known[key] = race.best_setting(max(3, steps // 4))
        if args.settings:
            args.settings.write_text(json.dumps(known, indent=1))
        rounds = [(race.ours(steps), race.pytorch(known[key], steps)) for _ in range(args.rounds)]
        ours, theirs = (f"{statistics.median(times):.4g}" for times in zip(*rounds, strict=True))
        ratios = results[race.model.stem, race.threads] = [peer / we for we, peer in rounds]
        print_row(race.model.stem, race.threads, ours, theirs, known[key], spread(ratios))
    if args.chart:
        from chart import draw_ratios

        draw_ratios(results, args.chart)


def time_start(races: list[Contest]) -> None:
    print_header("workload", "threads", "start to exit with one step, ms (median of 21)")
    for race in races:
        times = []
        for _ in range(21):
            start = time.perf_counter()
            race.ours(1, "--warmup", "0")
            times.append(1000 * (time.perf_counter() - start))
        print_row(race.model.stem, race.threads, f"{statistics.median(times):.1f}")


def variant(model: Path, args: argparse.Namespace, folder: Path) -> Path:
    """A copy of the model with the batch size and input shape that were asked for."""
    text, name = model.read_text(), model.stem
    for key, value in (("batch_size", args.batch), ("input_shape", args.shape)):
        if value:
            text = re.sub(rf"(?im)^{key}\s*=.*$", f"{key} = {value}", text)
            name += f"@{value}"
    path = folder / f"{name}.ini"
    path.write_text(text)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/compare", description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", default=WORKLOADS, help="workload names or .ini files")
    add("--threads", type=int, nargs="+", default=[1, 2])
    add("--rounds", type=int, default=3, help="times that each side runs, in turn")
    add(
        "--seconds",
        type=float,
        default=1,
        help="our timed steps in a round; the peer takes as many",
    )
    add("--batch", type=int, help="another batch size")
    add("--shape", help="another input shape, such as 3:224:224")
    add("--avx2", action="store_true", help="holds both sides' training to AVX2")
    add("--settings", type=Path, help="keeps PyTorch's best settings, which are slow to find")
    add("--chart", type=Path, help="draws the ratios as SVG")
    add("--start", action="store_true", help="instead, the time to the first step")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        models = [variant(model_path(name), args, Path(folder)) for name in args.models]
        races = [Contest(model, threads, args.avx2) for model in models for threads in args.threads]
        if args.start:
            time_start(races)
        else:
            compare_training(races, args)


if __name__ == "__main__":
    main()
