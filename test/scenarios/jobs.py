"""The steps of a scenario, as the tool takes them and as a runner does."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from support import Tool


@dataclass
class Data:
    """The same samples as a file or folder, and as a runner's columns."""

    path: str
    count: int
    inputs: list
    labels: list = ()


def spaced(numbers):
    return " ".join(map(repr, np.ravel(numbers).tolist()))


class ToolJob:
    """Runs each step at once. `results` are the lines that a runner has to print."""

    def __init__(self, out):
        self.out = Path(out)
        self.results = []
        self._model = []

    def attach(self, *paths):
        pass

    def open(self, model, load=None, settings=None):
        """`load` names what an earlier step wrote, unless it is a Path."""
        self._model = [model, *(f"--set={key}={value}" for key, value in (settings or {}).items())]
        if load:
            path = load if isinstance(load, Path) else self.out / load
            self._model += ["--delta" if "delta" in path.name else "--weights", path]

    def _run(self, command, *options):
        return Tool().json(command, *self._model, *options)

    def train(self, data, save, valid=None, add_class=None):
        options = ["--data", data.path, "--save-delta" if "delta" in save else "--save"]
        options += [self.out / save, *(["--valid", valid.path] if valid else [])]
        for epoch in self._run("train", *options, *(["--add-class", add_class] * bool(add_class))):
            self.results.append(["epoch", epoch["loss"], epoch.get("valid_loss", math.nan)])

    def score(self, data):
        (score,) = self._run("eval", "--data", data.path)
        figures = [score.get(key, math.nan) for key in ("samples", "loss", "mae", "rejected")]
        self.results.append(["score", *figures])
        for (label, predicted), times in np.ndenumerate(score.get("confusion", [[]])):
            names = [str(score["classes"][k]["name"]) for k in (label, predicted)]
            self.results += [["pair", *names, times]] * bool(times)
        return score

    def answer(self, data):
        rows = self._run("predict", "--data", data.path)
        for row in rows:
            name = row.get("class")
            outputs = np.ravel(row["outputs"])
            self.results.append(["answer", "-" if name is None else str(name), *outputs])
        return [row.get("class") for row in rows]

    def generate(self, prompt):
        self.results.append(["text", self._run("generate", "--prompt", prompt)[-1]["text"]])
        return self.results[-1][1]

    def plan(self):
        (plan,) = self._run("check")
        self.results.append(["plan", plan["parameters"], plan["planned_bytes"]])

    def export(self, name, only_trained=False):
        options = ["--output", self.out / name, *["--only-trained"] * only_trained]
        Tool().run("export", *self._model, *options)


class ScriptJob:
    """Collects a runner's commands. Attached files are packed into `archive`, an open file."""

    def __init__(self, out, from_files, archive):
        self.out = Path(out)
        self._from_files = from_files
        self._archive = archive
        self._attached = set()
        self._lines = [["scratch", out]]

    def script(self):
        return "".join("\t".join(map(str, line)) + "\n" for line in self._lines)

    def attach(self, *paths):
        """From now on, these files and folders come from odd offsets of one descriptor."""
        for path in map(Path, paths):
            self._attached.add(path)
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                if file.is_file():
                    self._archive.write(b"between")
                    stretch = [self._archive.tell(), self._archive.write(file.read_bytes())]
                    self._lines.append(
                        ["attach", "/assets" / file, self._archive.fileno(), *stretch]
                    )
        self._archive.flush()

    def _found(self, path):
        return "/assets" / Path(path) if Path(path) in self._attached else path

    def open(self, model, load=None, settings=None):
        keys = [
            part for key, value in (settings or {}).items() for part in (*key.split("."), value)
        ]
        self._lines.append(["open", self._found(model), *keys])
        if load:
            self._lines.append(
                ["load", self._found(load) if isinstance(load, Path) else self.out / load]
            )

    def _give(self, data, command):
        if self._from_files:
            data = Data(data.path, 1, [["files", self._found(data.path)]])
        self._lines += [["samples", data.count], *(["input", *each] for each in data.inputs)]
        self._lines += [["label", *each] for each in data.labels if command != "answer"]
        self._lines.append([command])

    def train(self, data, save, valid=None, add_class=None):
        if add_class:
            self._lines.append(["add_class", add_class])
        if valid:
            self._give(valid, "validate")
        self._give(data, "fit")
        self._lines.append(["delta" if "delta" in save else "save", self.out / save])

    def score(self, data):
        self._give(data, "score")

    def answer(self, data):
        self._give(data, "answer")

    def generate(self, prompt):
        self._lines.append(["generate", prompt])

    def plan(self):
        self._lines.append(["plan"])

    def export(self, name, only_trained=False):
        self._lines.append(["export", self.out / name, int(only_trained)])


def expect(result, holds):
    """That the job was learnt, so that agreeing on it means something. Only the tool has results."""
    assert result is None or holds(result), result
