"""Draws the results of compare.py."""

import statistics
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


def draw_ratios(results: dict[tuple[str, int], list[float]], path: Path) -> None:
    """`results` has the ratio of each round, by workload and thread count."""
    names = list(dict.fromkeys(name for name, _ in results))
    counts = sorted({threads for _, threads in results})
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nntrainer"})
    figure = Figure(figsize=(7, 0.5 * len(names) + 1), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(counts)
    for index, threads in enumerate(counts):
        rounds = [results[name, threads] for name in names]
        medians = [statistics.median(ratios) for ratios in rounds]
        below = [median - min(ratios) for median, ratios in zip(medians, rounds, strict=True)]
        above = [max(ratios) - median for median, ratios in zip(medians, rounds, strict=True)]
        places = [row - 0.4 + (index + 0.5) * height for row in range(len(names))]
        label = f"{threads} thread{'s' * (threads > 1)}"
        bars = axes.barh(places, medians, height, xerr=[below, above], label=label)
        axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("PyTorch's training step / ours")
    axes.legend()
    figure.savefig(path, metadata={"Date": None})
