"""Checks with llvm-mca that each 8-bit and bf16 tile's inner loop spills nothing and nears its limit.

The limit is the time of the instructions that make the dot products, on the same model of a processor.
"""

import functools
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from harness import ROOT, print_header, print_row

# Below this share of the limit, a loop has lost more than its loads and shuffles explain.
LEAST_SHARE = 0.75
# There a vector load takes the place of two dot products, so the share is shown but not judged.
IN_ORDER = ("cortex-a55",)
RUNS = 200
COMPILERS = {
    "x86_64": {"g++": ["g++"], "clang": ["clang++-19"]},
    "aarch64": {
        "g++": ["aarch64-linux-gnu-g++"],
        "clang": ["clang++-19", "--target=aarch64-linux-gnu"],
    },
}


@dataclass(frozen=True)
class Tile:
    name: str
    architecture: str
    multiplies: str  # a pattern for those instructions
    processors: tuple[str, ...]
    mark: str = ""  # an instruction that tells its loop from another tile's


TILES = [
    Tile("avx2", "x86_64", r"vpsignb|vpmadd|vpaddd", ("znver3", "skylake"), "vpsignb"),
    Tile("avx-vnni", "x86_64", r"vpdpbusd.*ymm", ("alderlake",)),
    Tile("avx512-vnni", "x86_64", r"vpdpbusd.*zmm", ("znver4", "icelake-server")),
    Tile("amx", "x86_64", r"tdpbsud", ("sapphirerapids",)),
    Tile("avx512-bf16", "x86_64", r"vdpbf16ps", ("znver4",)),
    Tile("neon", "aarch64", r"smull|smlal|sadalp", ("cortex-a72",)),
    Tile("sdot", "aarch64", r"sdot", ("cortex-a55", "neoverse-n1")),
    Tile("smmla", "aarch64", r"smmla", ("neoverse-n2", "neoverse-v2")),
    Tile("bfmmla", "aarch64", r"bfmmla", ("neoverse-n2", "neoverse-v2")),
]


@functools.cache
def assembly(architecture: str, compiler: str) -> list[str]:
    source = (
        ROOT / f"nntrainer/kernels/tiles/tiles_{'x86' if architecture == 'x86_64' else 'arm'}.cpp"
    )
    flags = ["-std=c++20", "-O2", "-fPIC", "-S", "-o", "-", f"-I{ROOT / 'nntrainer'}"]
    text = subprocess.check_output([*COMPILERS[architecture][compiler], *flags, source], text=True)
    return [re.sub(r"\s*(//|# ).*", "", line).strip() for line in text.splitlines()]


def inner_loops(lines: list[str]) -> Iterator[list[str]]:
    """From a label to a branch back to it, with no other branch between."""
    labels: list[str] = []
    body: list[tuple[int, str]] = []
    for line in lines:
        if line.endswith(":"):
            labels.append(line[:-1])
        elif re.match(r"(j[a-z]+|b\.?[a-z]{0,2}|[ct]bn?z|ret)\b", line):
            if (target := line.split()[-1]) in labels:
                yield [text for label, text in body if label > labels.index(target)]
            labels, body = [], []
        elif line and not line.startswith("."):
            body.append((len(labels), line))


def estimate(loop: list[str], architecture: str, processor: str, figure: str) -> float:
    command = [
        "llvm-mca-19",
        f"-mtriple={architecture}",
        f"-mcpu={processor}",
        f"-iterations={RUNS}",
    ]
    report = subprocess.check_output(command, input="\n".join(loop), text=True)
    return float(re.findall(rf"{figure}: +([\d.]+)", report)[0])


def main() -> int:
    holds = True
    print_header("tile", "compiler", "processor", "spills", "cycles", "share of the limit")
    for tile in TILES:
        for name in COMPILERS[tile.architecture]:
            loops = [
                (loop, [line for line in loop if re.search(tile.multiplies, line)])
                for loop in inner_loops(assembly(tile.architecture, name))
                if any(tile.mark in line for line in loop)
            ]
            loop, multiplies = max(loops, key=lambda pair: len(pair[1]))
            spills = sum(bool(re.search(r"\(%rsp|\[sp", line)) for line in loop)
            for processor in tile.processors:
                whole = estimate(loop, tile.architecture, processor, "Total Cycles") / RUNS
                least = estimate(multiplies, tile.architecture, processor, "Block RThroughput")
                if tile.name == "amx":  # whose model has latencies alone
                    least = estimate(multiplies, "x86_64", processor, "Total Cycles") / RUNS
                print_row(
                    tile.name, name, processor, spills, f"{whole:.1f}", f"{least / whole:.0%}"
                )
                holds &= spills == 0 and (least / whole >= LEAST_SHARE or processor in IN_ORDER)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
