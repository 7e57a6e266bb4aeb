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
from races import Race, calls, files, inference, training

GROUPS = {
    "training": training.float32,
    "bf16": training.bf16,
    "inference": inference.large,
    "small-cnns": inference.small,
    "tflite": inference.litert,
    "calls": calls.races,
    "files": files.races,
}


class Table:
    def __init__(self, rounds: int) -> None:
        self.rounds = rounds
        self.all_met = True
        self.means: dict[tuple[str, float], list[float]] = {}
        print_header("work", "through", "ours, ms", "peer", "its time / ours", "target")

    def row(self, *cells: object, target: str = "", met: bool = True) -> None:
        print_row(*cells, target if met else f"**{target}**")
        self.all_met &= met

    def run(self, race: Race) -> None:
        times = [(race.ours(), race.theirs()) for _ in range(self.rounds)]
        ours, theirs = (statistics.median(side) for side in zip(*times, strict=True))
        ratios = [peer / we for we, peer in times]
        ratio = statistics.median(ratios)
        shown = f"{ours:.3g}" if ours < 100 else f"{ours:,.0f}"
        cells = (race.work, race.interface, shown, race.peer, spread(ratios))
        if race.most_behind is not None:
            target = f"within {1000 * race.most_behind:.0f} µs"
            self.row(*cells, target=target, met=ours - theirs <= race.most_behind)
        else:
            self.row(
                *cells, target=str(race.least_ratio or ""), met=ratio >= (race.least_ratio or 0)
            )
        if race.mean:
            self.means.setdefault(race.mean, []).append(ratio)

    def end_group(self) -> None:
        for (name, least), ratios in self.means.items():
            mean = statistics.geometric_mean(ratios)
            self.row(
                f"geometric mean of {name}",
                "",
                "",
                "",
                f"{mean:.2f}",
                target=str(least),
                met=mean >= least,
            )
        self.means.clear()


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks/features", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--rounds", type=int, default=5, help="times that each side runs, in turn")
    args = parser.parse_args()
    data = args.data.resolve()
    table = Table(args.rounds)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for group in args.groups:
            for race in GROUPS[group](data):
                table.run(race)
            table.end_group()
    return 0 if table.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
