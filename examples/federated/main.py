"""Trains across a Flower SuperLink and three SuperNodes on this machine."""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

from federation import federate
from lenet import fashion

import nntrainer

HERE = Path(__file__).resolve().parent
DEVICES = fashion.CLIENTS


def lenet(rounds: int, folder: Path) -> None:
    """Compares the shared model with what each device learns alone."""
    ini, weights = HERE / "lenet/lenet.ini", folder / "shared.safetensors"
    nodes = [{"model": ini, "number": number} for number in range(DEVICES)]
    federate(HERE / "lenet", {"model": ini, "rounds": rounds}, nodes, weights)
    for number in range(DEVICES):
        alone = fashion.lenet(ini)
        alone.fit(*fashion.training_samples(number), epochs=rounds)
        print(f"Device {number} alone: {alone.evaluate(*fashion.test_samples()).accuracy:.2%}")
    shared = fashion.lenet(ini)
    shared.load(weights)
    print(f"Shared model: {shared.evaluate(*fashion.test_samples()).accuracy:.2%}")


def lora(base: Path, rounds: int, folder: Path) -> None:
    """Deals the chats out, and scores the shared adapters on all of them."""
    chats, adapters = HERE.parent / "chat/chats.jsonl", folder / "adapters.safetensors"
    lines = chats.read_text("utf-8").splitlines(keepends=True)
    shares = [folder / f"{number}.jsonl" for number in range(DEVICES)]
    for number, share in enumerate(shares):
        share.write_text("".join(lines[number::DEVICES]), "utf-8")
    nodes = [{"model": base, "chats": share, "threads": 1} for share in shares]
    federate(HERE / "lora", {"model": base, "rounds": rounds}, nodes, adapters)
    model = nntrainer.Model(base)
    print(f"Loss on all the chats before: {model.evaluate(chats).loss:.3f}")
    model.load(adapters)
    print(f"With the shared adapters: {model.evaluate(chats).loss:.3f}")
    print("Where did I park?", model.generate("Where did I park?", max_tokens=40))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10, help="(default 10)")
    parser.add_argument("--lora", type=Path, metavar="MODEL", help="a language model, not LeNet")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    with tempfile.TemporaryDirectory() as folder:
        if arguments.lora:
            lora(arguments.lora.resolve(), arguments.rounds, Path(folder))
        else:
            lenet(arguments.rounds, Path(folder))


if __name__ == "__main__":
    main()
