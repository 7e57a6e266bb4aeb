"""A SuperLink and its SuperNodes on 127.0.0.1, with TLS, for as long as one app runs."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

Config = Mapping[str, object]
HOST = "127.0.0.1"
START_SECONDS = 60


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def _spelt(config: Config) -> str:
    return " ".join(
        f"{key}={json.dumps(value, default=str, ensure_ascii=False)}"
        for key, value in config.items()
    )


def _make_certificates(home: Path) -> None:
    """An authority that lasts a day, and the SuperLink's certificate from it."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    for options in (
        "-subj /CN=authority -keyout ca.key -out ca.crt -addext keyUsage=keyCertSign",
        (
            f"-subj /CN={HOST} -keyout link.key -out link.crt -CA ca.crt -CAkey ca.key "
            f"-addext subjectAltName=IP:{HOST} -addext basicConstraints=CA:FALSE"
        ),
    ):
        subprocess.run(f"{new} {options}".split(), cwd=home, check=True, capture_output=True)


def _environment(home: Path) -> dict[str, str]:
    return os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "FLWR_HOME": str(home),
        "FLWR_TELEMETRY_ENABLED": "0",
        "FLWR_DISABLE_UPDATE_CHECK": "1",
        "no_proxy": HOST,
    }


@contextlib.contextmanager
def _running(home: Path, name: str, *command: object) -> Iterator[subprocess.Popen[bytes]]:
    """Its output is shown only if the block fails. It ends with all the processes that it started."""
    log = home / f"{name}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*map(str, command)],
            env=_environment(home / name),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    except Exception:
        print(f"The log of {name}:", log.read_text()[-3000:], sep="\n", file=sys.stderr)
        raise
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _wait_for(link: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while link.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection((HOST, port)):
            return
        time.sleep(0.1)
    raise RuntimeError("the SuperLink did not start")


def federate(app: Path, run: Config, nodes: Sequence[Config], result: Path) -> None:
    """Run the app in a folder, whose server writes the file that its key `result` names."""
    port, *node_ports = _free_ports(1 + len(nodes))
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        _make_certificates(home)
        authority, address = home / "ca.crt", f"{HOST}:{port}"
        link = ["flower-superlink", "--host", HOST, "--port", port, "--ssl-ca-certfile", authority]
        link += ["--ssl-certfile", home / "link.crt", "--ssl-keyfile", home / "link.key"]
        link += ["--disable-runtime-dependency-installation"]
        _wait_for(stack.enter_context(_running(home, "link", *link)), port)
        for config, own_port in zip(nodes, node_ports, strict=True):
            node = ["flower-supernode", "--superlink", address, "--root-certificates", authority]
            node += ["--host", HOST, "--port", own_port, "--node-config", _spelt(config)]
            stack.enter_context(_running(home, f"node-{own_port}", *node))

        (home / "config.toml").write_text(
            f'[superlink]\ndefault = "here"\n[superlink.here]\naddress = "{address}"\n'
            f"root-certificates = {json.dumps(str(authority))}\n"
        )
        written = home / f"result{result.suffix}"
        settings = _spelt({**run, "devices": len(nodes), "result": written})
        command = ["flwr", "run", str(app), "here", "--stream", "--run-config", settings]
        subprocess.run(command, env=_environment(home), check=True)
        if not written.exists():
            raise RuntimeError("the run failed")
        result.write_bytes(written.read_bytes())
