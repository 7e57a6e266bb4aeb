"""Runs each scenario through each interface; see README.md."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from jobs import ScriptJob, ToolJob
from scenarios import SCENARIOS, named_rows, photos_with_a_new_class
from support import PROGRAM, ROOT, read_safetensors

HERE = Path(__file__).parent
BUILD = PROGRAM.parents[1]
RUNNERS = ["c", "cpp", "java", "python", "c-sandboxed", "java-sandboxed"]


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    headers = [
        f"-I{ROOT}/api/{part}" for part in ("capi/include", "ccapi/include", "ml-api-common")
    ]
    link = [f"-L{BUILD}/api/capi", "-lcapi-nntrainer", f"-Wl,-rpath,/app/api/capi:{BUILD}/api/capi"]
    c = ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", HERE / "runner.c", *headers, *link]
    subprocess.run([*c, "-o", folder / "runner"], check=True)
    sources = [*ROOT.glob("jni/java/org/nntrainer/*.java"), HERE / "Runner.java"]
    subprocess.run(
        ["javac", "--release", "8", "-Xlint:-options", "-d", folder, *sources], check=True
    )
    return folder


def sandboxed(runner, programs, out):
    """No /proc, /sys, /dev, /tmp or environment, and nothing to write to but /out."""
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--clearenv"]
    system = ["/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives"]
    for path in [*system, *Path("/etc").glob("java-*")]:
        command += ["--ro-bind-try", path, path]
    for path, place in [(BUILD, "/app"), (programs, "/programs"), (Path.cwd(), "/files")]:
        command += ["--ro-bind", path, place]
    command += ["--bind", out, "/out", "--remount-ro", "/", "--chdir", "/files"]
    if runner == "c-sandboxed":
        return [*command, "/programs/runner"]
    # Without /proc, the launcher of a desktop JVM has to be told where it is.
    java = Path(shutil.which("java")).resolve()
    loader = next(Path("/usr/lib").glob("*/ld-linux-*.so.*"))
    command += [loader, "--library-path", java.parents[1] / "lib", java, "-XX:-UsePerfData"]
    return [*command, "-Xlog:disable", "-Djava.library.path=/app/jni", "-cp", "/programs", "Runner"]


def run(steps, runner, programs, out, from_files, edit=str):
    command = {
        "c": [programs / "runner"],
        "cpp": [BUILD / "test/scenarios/runner"],
        "java": [
            "java",
            "-Xcheck:jni",
            f"-Djava.library.path={BUILD}/jni",
            "-cp",
            programs,
            "Runner",
        ],
        "python": [sys.executable, HERE / "runner.py"],
    }.get(runner) or sandboxed(runner, programs, out)
    library = {"NNTRAINER_LIBRARY": f"{BUILD}/api/capi/libcapi-nntrainer.so"}
    with tempfile.TemporaryFile() as archive:
        steps(job := ScriptJob("/out" if "sandboxed" in runner else out, from_files, archive))
        return subprocess.run(
            command,
            input=edit(job.script()),
            env=os.environ | library | {"PYTHONPATH": f"{ROOT}/python", "PYTHONUTF8": "1"},
            pass_fds=[archive.fileno()],
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )


@pytest.fixture(scope="module", params=SCENARIOS, ids=lambda scenario: scenario.__name__)
def done(request, tmp_path_factory):
    """A scenario's steps, and the job in which the tool has taken them."""
    with contextlib.chdir(tmp_path_factory.mktemp("files")):
        steps = request.param()
        steps(job := ToolJob(tmp_path_factory.mktemp("tool")))
        yield steps, job


def files_in(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("source", ["memory", "files"])
@pytest.mark.parametrize("runner", RUNNERS)
def test_it_does_what_the_tool_does(done, runner, source, programs, tmp_path):
    steps, tool = done
    result = run(steps, runner, programs, tmp_path, source == "files")
    assert result.returncode == 0, result.stderr
    lines = [line.split("\t") for line in result.stdout.splitlines()]
    assert [line[0] for line in lines] == [line[0] for line in tool.results]
    for line, expected in zip(lines, tool.results, strict=True):
        for field, value in zip(line, expected, strict=True):
            if isinstance(value, str):
                assert field == value
            else:  # to the last digit of a float, however each language prints one
                np.testing.assert_equal(np.float32(field), np.float32(value), str(line))

    assert files_in(tmp_path) == files_in(tool.out)
    for name in files_in(tool.out):
        if name.name == "adapter_config.json":
            ours, theirs = (json.loads((top / name).read_text()) for top in (tmp_path, tool.out))
            assert ours == theirs | {"base_model_name_or_path": "/assets/lm"}
        # Only samples from a file have the names of columns, which these formats store.
        elif source == "files" or name.suffix not in (".safetensors", ".onnx"):
            assert (tmp_path / name).read_bytes() == (tool.out / name).read_bytes(), name
        elif name.suffix == ".safetensors":
            ours, theirs = (read_safetensors(folder / name)[0] for folder in (tmp_path, tool.out))
            np.testing.assert_equal(ours, theirs)


@pytest.mark.parametrize("runner", ["c-sandboxed", "java-sandboxed"])
def test_the_sandbox_has_no_other_place_for_scratch_files(runner, programs, tmp_path):
    with contextlib.chdir(tmp_path):
        steps = photos_with_a_new_class()
        result = run(steps, runner, programs, tmp_path, True, lambda text: text.partition("\n")[2])
    assert result.returncode == 1 and "scratch" in result.stderr


def test_saving_needs_no_flock(programs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = named_rows()
    subprocess.run(["cc", "-shared", "-fPIC", HERE / "no_flock.c", "-o", "no_flock.so"], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "no_flock.so"))
    (out := tmp_path / "out").mkdir()
    result = run(steps, "c", programs, out, False)
    assert result.returncode == 0, result.stderr
    assert [name.name for name in files_in(out)] == ["model.onnx", "w.safetensors"]
