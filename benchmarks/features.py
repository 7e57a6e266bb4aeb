"""Times each feature through each interface beside its peer, in turns, and prints one table.

DATA holds the public data that docs/reference/performance.md lists. The status is 1 if a target is
missed.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
from pathlib import Path

from harness import print_header, print_row, spread
from races import Race, inference

GROUPS = {
    "inference": inference.large,
    "small-cnns": inference.small,
    "tflite": inference.litert,
}


def run(race: Race, rounds: int) -> bool:
    """Prints its row, and tells whether it meets its target."""
    times = [(race.ours(), race.theirs()) for _ in range(rounds)]
    ours, theirs = (statistics.median(side) for side in zip(*times, strict=True))
    ratios = [peer / we for we, peer in times]
    target, met = "", True
    if race.least_ratio is not None:
        target, met = f"{race.least_ratio:.1f}", statistics.median(ratios) >= race.least_ratio
    if race.most_behind is not None:
        target, met = f"within {1000 * race.most_behind:.0f} µs", ours - theirs <= race.most_behind
    cells = (f"{ours:.3g}" if ours < 100 else round(ours), race.peer, spread(ratios))
    print_row(race.work, race.interface, *cells, target if met else f"**{target}**")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks/features", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--rounds", type=int, default=5, help="times that each side runs, in turn")
    args = parser.parse_args()
    data = args.data.resolve()
    print_header("work", "through", "ours, ms", "peer", "its time / ours", "target")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        met = [run(race, args.rounds) for group in args.groups for race in GROUPS[group](data)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
