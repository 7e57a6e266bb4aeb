"""What the benchmark commands share."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
TOOL = Path(os.environ.get("NNTRAINER", ROOT / "build/cli/nntrainer"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "nntrainer"
MODEL_CACHE = CACHE / "models"
# These hold OpenBLAS to an old kernel on some machines.
OPENBLAS_PINS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
HELD_TO_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}
WORKLOADS = ("lenet", "mlp", "resnet18", "resnet18_tail", "mobilenet_v2", "lstm", "transformer")


def model_path(name: str) -> Path:
    return Path(name) if name.endswith(".ini") else ROOT / f"benchmarks/workloads/{name}.ini"


def preload() -> str:
    """OpenBLAS in place of MKL, and tcmalloc. On AMD processors they make PyTorch much faster."""
    prefix = CACHE / "preload"
    libraries = [prefix / "lib/libopenblas.so.0", prefix / "lib/libtcmalloc.so"]
    if not all(library.exists() for library in libraries):
        if shutil.which("micromamba") is None:
            sys.exit("PyTorch's fastest setting needs two conda-forge packages; install micromamba")
        packages = ["libopenblas=*=openmp*", "gperftools"]
        create = ["micromamba", "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge"]
        subprocess.run(create + packages, check=True, stdout=sys.stderr)
    return ":".join(map(str, libraries))


def figures(command: Sequence[object], settings: Mapping[str, str] | None = None) -> Any:
    """Runs a contestant and gives the last JSON line that it prints."""

    environment = {k: v for k, v in os.environ.items() if k not in OPENBLAS_PINS}
    environment |= settings or {}
    words = [str(word) for word in command]
    result = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(words)} ended with {result.returncode}:\n{result.stderr}")
    return json.loads(result.stdout.splitlines()[-1]) if result.stdout else None


def bench(model: Path, threads: int, steps: int, *options: str) -> Any:
    return figures(
        [TOOL, "bench", model, "--threads", threads, "--steps", steps, "--json", *options]
    )


def steps_for(step_ms: float, seconds: float) -> int:
    return max(3, round(1000 * seconds / step_ms))


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|" + "---|" * len(cells), flush=True)
