"""Trains LeNet across a Flower server and three clients, and compares it with each client alone."""

import argparse
import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import fashion

ENVIRONMENT = {
    "FLWR_TELEMETRY_ENABLED": "0",
    "FLWR_DISABLE_UPDATE_CHECK": "1",
    "FLWR_LOG_LEVEL": "ERROR",
    # gRPC would send even loopback traffic to a configured proxy.
    "no_grpc_proxy": "127.0.0.1",
}


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextlib.contextmanager
def running(home: Path, script: str, *arguments: object) -> Iterator[subprocess.Popen[str]]:
    command = [sys.executable, str(Path(__file__).with_name(script)), *map(str, arguments)]
    environment = os.environ | ENVIRONMENT | {"FLWR_HOME": str(home)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def federate(rounds: int, folder: Path) -> Path:
    address, weights = free_address(), folder / "shared.safetensors"
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(running(folder, "server.py", address, rounds, weights))
        assert server.stdout
        print(server.stdout.readline(), end="", flush=True)  # it is listening now
        clients = [
            stack.enter_context(running(folder, "client.py", address, number))
            for number in range(fashion.CLIENTS)
        ]

        def stop_without_clients() -> None:
            if all(client.wait() != 0 for client in clients):
                server.kill()

        threading.Thread(target=stop_without_clients, daemon=True).start()
        for line in server.stdout:
            print(line, end="", flush=True)
        if server.wait() != 0:
            sys.exit("The server failed, or every client did")
    return weights


def accuracy_alone(client: int, epochs: int) -> float:
    model = fashion.lenet()
    model.fit(*fashion.training_samples(client), epochs=epochs)
    return model.evaluate(*fashion.test_samples()).accuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10, help="of one epoch each (default 10)")
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))

    shared = fashion.lenet()
    with tempfile.TemporaryDirectory() as folder:
        shared.load(federate(rounds, Path(folder)))
    for client in range(fashion.CLIENTS):
        accuracy = accuracy_alone(client, rounds)
        print(f"Client {client} alone, {rounds} epochs: {accuracy:.2%}", flush=True)
    print(f"Shared model, test accuracy: {shared.evaluate(*fashion.test_samples()).accuracy:.2%}")


if __name__ == "__main__":
    main()
