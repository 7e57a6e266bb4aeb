"""The examples' README lines, run as they stand."""

import os
import re
import shutil
import subprocess

import pytest
from support import PROGRAM, ROOT


@pytest.mark.parametrize(("name", "answer"), [("csv", "\napple,"), ("image", "00.png,disc,")])
def test_readme_lines_train_a_classifier(tmp_path, name, answer):
    folder = shutil.copytree(ROOT / f"examples/{name}_classifier", tmp_path / name)
    (lines,) = re.findall(r"```sh\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)
    environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    printed = subprocess.check_output(["sh", "-ec", lines], cwd=folder, env=environment, text=True)
    (accuracy,) = re.findall(r"30 samples .* accuracy (.*)%", printed)
    assert float(accuracy) >= 80 and answer in printed


def test_the_demo_model_is_valid(tool):
    (report,) = tool.json("check", ROOT / "examples/fashion_mnist/model.ini")
    assert report["parameters"] == 16 * 10 + 32 * (16 * 9 + 1) + 128 * (32 * 49 + 1) + 10 * 129
