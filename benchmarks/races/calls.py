"""What an application calls: C against the peer, and Java and Python against C."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pretrained
from harness import ROOT, TOOL, figures, model_path
from language_models import smol

from races import Clock, Race, inference, training

BUILD = TOOL.parents[1]
CALLERS = ROOT / "benchmarks/callers"
SENSOR = model_path("sensor")


def build_callers() -> dict[str, list[object]]:
    """Gives the command of each interface."""
    libraries = BUILD / "api/capi"
    headers = [
        f"-I{ROOT}/api/{part}" for part in ("capi/include", "ccapi/include", "ml-api-common")
    ]
    link = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lcapi-nntrainer"]
    subprocess.run(["cc", "-O2", *headers, CALLERS / "caller.c", *link, "-o", "caller"], check=True)
    sources = [*ROOT.glob("jni/java/org/nntrainer/*.java"), CALLERS / "Caller.java"]
    subprocess.run(["javac", "-d", ".", *sources], check=True)
    return {
        "C": ["./caller"],
        "Java": ["java", f"-Djava.library.path={BUILD}/jni", "-cp", ".", "Caller"],
        "Python": [sys.executable, "-B", CALLERS / "caller.py"],
    }


def calling(command: list[object], *job: object) -> Clock:
    settings = {
        "PYTHONPATH": f"{ROOT}/python:{ROOT}/benchmarks",
        "NNTRAINER_LIBRARY": f"{BUILD}/api/capi/libcapi-nntrainer.so",
    }
    return lambda: float(figures([*command, *job], settings)["ms"])


def generation_in_the_tool(tokens: int) -> Clock:
    options = ["--prompt", "Tell me a long story.", "--max-tokens", tokens + 1, "--threads", 1]
    return lambda: 1000 * figures([TOOL, "generate", smol(), *options, "--json"])["seconds"]


def races(_: Path) -> Iterator[Race]:
    commands = build_callers()

    def through_all(
        work: str, job: tuple[object, ...], peer: str, theirs: Clock, behind: float | None = None
    ) -> Iterator[Race]:
        from_c = calling(commands["C"], *job)
        yield Race(work, "C", peer, from_c, theirs)
        for name in ("Java", "Python"):
            yield Race(work, name, "C", calling(commands[name], *job), from_c, most_behind=behind)

    small = inference.twin_of("sensor")
    large = pretrained.onnx_file("mobilenet_v2", "torchscript", pretrained.load("mobilenet_v2"))
    runtime, name = inference.onnx_runtime, inference.ORT
    yield from through_all("predict, `sensor`", ("predict", SENSOR, 1), name, runtime(small), 0.015)
    yield from through_all("predict, MobileNetV2", ("predict", large, 1), name, runtime(large))
    step = training.pytorch(model_path("lenet"))
    yield from through_all(
        "step, `lenet`", ("train_step", model_path("lenet"), 32), "PyTorch", step
    )
    small_step = training.pytorch(SENSOR)
    yield from through_all(
        "fit, 1,000 steps of `sensor`",
        ("fit", SENSOR, 32000),
        "PyTorch",
        lambda: 1000 * small_step(),
    )
    yield from through_all(
        "generate, 16 tokens", ("generate", smol(), 16), "the tool", generation_in_the_tool(16)
    )
