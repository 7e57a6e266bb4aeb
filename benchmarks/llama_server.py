"""llama.cpp's server on a socket of its own, to ask what it makes of a file."""

import contextlib
import http.client
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Ask = Callable[..., Any]


@contextlib.contextmanager
def llama_server(model: Path, *options: object) -> Iterator[Ask]:
    """Give a function that posts its keyword arguments to a path, and returns the answer."""
    with tempfile.TemporaryDirectory() as folder:
        address, log = f"{folder}/llama.sock", Path(folder, "log")

        def ask(path: str, **request: object) -> Any:
            connection = http.client.HTTPConnection("localhost")
            connection.sock = socket.socket(socket.AF_UNIX)
            with contextlib.closing(connection):
                connection.sock.connect(address)
                connection.request(
                    "POST" if request else "GET", path, json.dumps(request) if request else None
                )
                return json.load(connection.getresponse())

        exact = ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"]
        command = [
            "llama-server",
            "--model",
            model,
            "--host",
            address,
            "--ctx-size",
            512,
            "--parallel",
            1,
            *exact,
            *options,
        ]
        with (
            log.open("w") as output,
            subprocess.Popen(list(map(str, command)), stdout=output, stderr=output) as process,
        ):
            try:
                while not Path(address).exists() or ask("/health").get("status") != "ok":
                    if process.poll() is not None:
                        raise RuntimeError(log.read_text()[-3000:])
                    time.sleep(0.05)
                yield ask
            finally:
                process.kill()
