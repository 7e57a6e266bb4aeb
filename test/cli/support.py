"""What the tests of the tool share."""

import json
import os
import resource
import struct
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("NNTRAINER", ROOT / "build/cli/nntrainer")).resolve()
LIMITS = {resource.RLIMIT_AS: "as", resource.RLIMIT_FSIZE: "fsize"}
DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I8": "i1", "U8": "u1"}


class Tool:
    def start(self, *arguments, limits=None, **popen):
        """`limits` maps a key of LIMITS to a value."""
        caps = [f"--{LIMITS[kind]}={value}" for kind, value in (limits or {}).items()]
        return subprocess.Popen(
            [*(["prlimit", *caps] if caps else []), PROGRAM, *map(str, arguments)],
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            encoding="utf-8",
            errors="replace",
            **{
                "stdin": subprocess.DEVNULL,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE,
                **popen,
            },
        )

    def run(self, *arguments, status=0, timeout=120, **options):
        """Checks the exit status and gives the CompletedProcess."""
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(timeout=timeout)
            finally:
                process.kill()
        assert process.returncode == status, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments):
        """The objects that the command prints with --json."""
        return [json.loads(line) for line in self.run(*arguments, "--json").stdout.splitlines()]

    def outputs(self, *arguments):
        """The array that `predict` writes."""
        self.run("predict", *arguments, "--output", "outputs.npy")
        return np.load("outputs.npy")

    def error(self, *arguments, **options):
        """The message of a command that must fail with status 1."""
        message = self.run(*arguments, status=1, **options).stderr
        assert "error: " in message and "internal error" not in message
        return message


def read_safetensors(path):
    """Gives (arrays by name, metadata)."""
    data = Path(path).read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    header, body = json.loads(data[8 : 8 + length]), data[8 + length :]
    metadata = header.pop("__metadata__", {})
    return {
        name: np.frombuffer(body[slice(*entry["data_offsets"])], DTYPES[entry["dtype"]]).reshape(
            entry["shape"]
        )
        for name, entry in header.items()
    }, metadata


def write_safetensors(path, arrays, metadata=None):
    names = {np.dtype(code): name for name, code in DTYPES.items()}
    header, body = {"__metadata__": metadata} if metadata else {}, b""
    for name, array in arrays.items():
        offsets = [len(body), len(body) + array.nbytes]
        header[name] = {"dtype": names[array.dtype], "shape": array.shape, "data_offsets": offsets}
        body += array.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + body)


def write_model(shape="4", outputs=3, *, model="", hidden="", train_set="", path="model.ini"):
    """A small classifier. `hidden` holds whole sections; `model` and `train_set` hold keys."""
    Path(path).write_text(
        f"[model]\nloss = cross\nbatch_size = 8\n{model}\n"
        "[optimizer]\ntype = adam\nlearning_rate = 0.05\n"
        + (f"[train_set]\n{train_set}\n" if train_set else "")
        + f"[input]\ntype = input\ninput_shape = {shape}\n{hidden}\n[flat]\ntype = flatten\n"
        f"[out]\ntype = fully_connected\nunit = {outputs}\nactivation = softmax\n"
    )
    return path


def write_ini(path="model.ini", **sections):
    """Each section is its keys, parted by spaces. There is a [model] and an [optimizer] anyway."""
    sections = {"model": "", "optimizer": "type=sgd learning_rate=0.3", **sections}
    lines = [f"[{name}] {keys}".split() for name, keys in sections.items()]
    Path(path).write_text("".join(f"{line}\n" for section in lines for line in section))
    return path


def blobs(count=60, seed=0):
    """Samples of four numbers in three well separated classes: (inputs, class numbers)."""
    classes = np.arange(count) % 3
    noise = np.random.default_rng(seed).normal(0, 0.3, (count, 4))
    return (3 * np.eye(4)[classes] + noise).round(2).astype("f4"), classes


def write_dat(path, inputs, classes):
    np.hstack([inputs.reshape(len(inputs), -1), np.eye(3)[classes]]).astype("f4").tofile(path)
    return path


def write_named_table(path, inputs, labels, header="a,b,c,d,kind"):
    """Whole numbers among the labels become the classes ant, bee and cat."""
    cells = [["ant", "bee", "cat"][y] if isinstance(y, np.integer) else y for y in labels]
    rows = [",".join(map(str, [*x, y])) for x, y in zip(inputs, cells, strict=True)]
    Path(path).write_text("\n".join([header, *rows]) + "\n")
    return path


def peak_kib(*command):
    """Gives the CompletedProcess and its peak resident size. A child of Python would count ours."""
    timed = ["/usr/bin/time", "-o", "peak.txt", "-f", "%M", *map(str, command)]
    result = subprocess.run(timed, capture_output=True, text=True, check=False, timeout=300)
    return result, int(Path("peak.txt").read_text().split()[-1])
