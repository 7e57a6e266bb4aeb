"""Personalises pretrained models with the tool and with PyTorch, and compares time, memory and results.

vision: examples/personalise, a linear head on a frozen ResNet-18.
lora:   adapters on MiniLM's query and value matrices, with int8 weights and a memory budget.

Our time is the whole process, with start-up and loading. PyTorch's is its training loop alone.
Memory is the peak resident size of the whole process.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import Any

from harness import MODEL_CACHE, OPENBLAS_PINS, ROOT, TOOL, preload, print_header, print_row

# This process stays small and leaves the rest to that one, because a child's peak starts at its parent's.
PEER = [sys.executable, ROOT / "benchmarks/personalise_peer.py"]
BATCHES_IN_A_MEAN = 20

LORA_MODEL = """
[model]
loss = cross
batch_size = 8
memory_budget = {budget}
[optimizer]
type = adam
learning_rate = 0.001
torch_ref = true
[train_set]
path = tokens.npy, mask.npy
labels = labels.npy
shuffle = false
[bert]
backbone = int8.onnx
lora = query, value
lora_rank = 8
pool = mean
[head]
type = fully_connected
unit = 4
activation = softmax
"""


@dataclass
class Run:
    lines: list[Any]
    seconds: float
    peak_mib: float


def run(*command: object) -> Run:
    words = [str(word) for word in command]
    start = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{' '.join(words)} failed")
    lines = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return Run(lines, time.perf_counter() - start, usage.ru_maxrss / 1024)


def vision(arguments: argparse.Namespace) -> None:
    folder = MODEL_CACHE / "fashion"
    sizes = [
        "--train-per-class",
        arguments.train_per_class,
        "--test-per-class",
        arguments.test_per_class,
    ]
    run(sys.executable, ROOT / "examples/personalise/prepare.py", folder, *sizes)
    common = ["--threads", arguments.threads, "--epochs", arguments.epochs]
    # Without its test set, which would be scored after training.
    model = folder / "train-only.ini"
    text = (folder / "model.ini").read_text()
    model.write_text(text[: text.index("[test_set]")] + text[text.index("[resnet]") :])
    ours = run(TOOL, "train", model, *common, "--json")
    scores = run(
        TOOL,
        "eval",
        folder / "model.ini",
        "--delta",
        folder / "head.safetensors",
        "--json",
        *common[:2],
    )
    plain = run(*PEER, "vision", folder, *common)
    cached = run(*PEER, "vision", folder, *common, "--cache")
    accuracy = run(*PEER, "score", folder, *common).lines[0]["accuracy"]

    print(
        f"{arguments.train_per_class} images a class, {arguments.epochs} epochs, "
        f"{10 * arguments.test_per_class} test images, {arguments.threads} threads\n"
    )
    print_header("", "training, s", "peak MiB", "test accuracy")
    print_row(
        "nntrainer",
        f"{ours.seconds:.1f}",
        f"{ours.peak_mib:.0f}",
        f"{scores.lines[0]['accuracy']:.2%}",
    )
    for name, result in (("PyTorch", plain), ("PyTorch, features cached", cached)):
        print_row(
            name, f"{result.lines[0]['seconds']:.1f}", f"{result.peak_mib:.0f}", f"{accuracy:.2%}"
        )


def lora(arguments: argparse.Namespace) -> None:
    folder = MODEL_CACHE / "lora"
    folder.mkdir(parents=True, exist_ok=True)
    batches = min(BATCHES_IN_A_MEAN, arguments.steps)
    common = ["--threads", arguments.threads, "--epochs", arguments.steps // batches]
    source = run(*PEER, "make-task", folder, "--samples", 8 * batches).lines[0]["model"]
    run(TOOL, "export", source, "--quantize", "int8", "--output", folder / "int8.onnx")
    model = folder / "model.ini"
    model.write_text(LORA_MODEL.format(budget=arguments.budget))
    run(
        TOOL,
        "export",
        model,
        "--initial",
        "--only-trained",
        "--output",
        folder / "start.safetensors",
    )
    ours = run(TOOL, "train", model, *common, "--save-delta", folder / "end.safetensors", "--json")
    theirs = run(*PEER, "lora", folder, *common)

    peer = theirs.lines[0]
    steps = batches * len(ours.lines)
    print(
        f"{steps} steps of 8 by 128 tokens, budget {arguments.budget}, {arguments.threads} threads\n"
    )
    print_header("", "ms a step", "peak MiB")
    print_row("nntrainer, int8", f"{1000 * ours.seconds / steps:.0f}", f"{ours.peak_mib:.0f}")
    print_row("PyTorch, float32", f"{1000 * peer['seconds'] / steps:.0f}", f"{theirs.peak_mib:.0f}")
    print(f"\nThe initial loss is {peer['initial_loss']:.4f}.\n")
    print_header("steps", "nntrainer", "PyTorch", "difference / initial loss")
    for k, (line, loss) in enumerate(zip(ours.lines, peer["losses"], strict=True)):
        share = abs(line["loss"] - loss) / peer["initial_loss"]
        print_row(
            f"{k * batches + 1}-{(k + 1) * batches}",
            f"{line['loss']:.4f}",
            f"{loss:.4f}",
            f"{share:.2%}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("task", choices=("vision", "lora"))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--train-per-class", type=int, default=50, help="for vision")
    parser.add_argument("--test-per-class", type=int, default=1000, help="for vision")
    parser.add_argument("--epochs", type=int, default=10, help="for vision")
    parser.add_argument("--steps", type=int, default=200, help="for lora")
    parser.add_argument("--budget", default="100M", help="for lora")
    parser.add_argument("--stock", action="store_true", help="preloads no libraries into PyTorch")
    arguments = parser.parse_args()
    for pin in OPENBLAS_PINS:
        os.environ.pop(pin, None)
    if not arguments.stock:
        PEER[:0] = ["env", f"LD_PRELOAD={preload()}"]
    {"vision": vision, "lora": lora}[arguments.task](arguments)


if __name__ == "__main__":
    main()
