"""Measures peak resident memory on two threads, and what a budget costs in time and accuracy."""

import argparse
import statistics
import tempfile
from pathlib import Path

import torch
from harness import TOOL, WORKLOADS, bench, figures, model_path, print_header, print_row, steps_for
from safetensors.torch import load_file
from twins import Twins

BUDGETS = {"resnet18": "110M", "mobilenet_v2": "128M", "lstm": "20M", "transformer": "64M"}
# So large that the weights vanish in the rounding of rate * gradient, and a power of two.
PROBING_RATE = 2.0**40


def train(
    model: Path, twins: Twins, rate: float, steps: int, *options: str
) -> tuple[float, dict[str, torch.Tensor]]:
    """Gives the last loss and the weights."""
    saved = twins.weights.with_name("after.safetensors")
    command = [TOOL, "train", model, *twins.sgd_options(rate, steps), "--threads", 2, *options]
    loss = figures([*command, "--save", saved, "--json"])["loss"]
    return loss, {name: tensor.clone() for name, tensor in load_file(saved).items()}


def torch_gradient(twins: Twins, dtype: torch.dtype) -> tuple[float, torch.Tensor]:
    loss = twins.backward(dtype)
    parts = [p.grad.flatten().double() for p in twins.trainable().values() if p.grad is not None]
    return loss, torch.cat(parts)


def agreement(model: Path, budget: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        twins = Twins(model, Path(folder))
        free, bound = (train(model, twins, 0.01, 3, *options)[1] for options in ([], budget))
        loss, after = train(model, twins, PROBING_RATE, 1, *budget)
    same = all(torch.equal(free[name], bound[name]) for name in free)
    steps = [twins.initial[name].double() - after[name].double() for name in twins.trainable()]
    ours = torch.cat([step.flatten() for step in steps]) / PROBING_RATE
    _, single = torch_gradient(twins, torch.float32)
    exact_loss, exact = torch_gradient(twins, torch.float64)
    errors = [float((gradient - exact).norm() / exact.norm()) for gradient in (ours, single)]
    return (
        f"{'same bits' if same else 'other bits'}; loss {abs(loss - exact_loss):.0e}, "
        f"gradient {errors[0]:.1e} (PyTorch {errors[1]:.1e})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/memory", description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    print_header("workload", "MiB", "budget", "MiB", "step time", "against no budget; error")
    for name in parser.parse_args().workloads:
        model = model_path(name)
        default = bench(model, 2, 3)
        cells = ["", "", "", ""]
        if name in BUDGETS:
            budget = ["--memory-budget", BUDGETS[name]]
            steps = steps_for(default["step_ms"], 1)
            rounds = [(bench(model, 2, steps), bench(model, 2, steps, *budget)) for _ in range(3)]
            slowdown = statistics.median(b["step_ms"] / a["step_ms"] for a, b in rounds)
            peak = max(bound["peak_rss_mb"] for _, bound in rounds)
            cells = [BUDGETS[name], f"{peak:.1f}", f"x {slowdown:.2f}", agreement(model, budget)]
        print_row(name, f"{default['peak_rss_mb']:.1f}", *cells)


if __name__ == "__main__":
    main()
