"""Reads the pages of the manual and runs their commands. See docs/internals/checks.md."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass

from recorded import write_guide_files
from support import PROGRAM, ROOT

GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]
FENCE = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# What the guides read from a checkout, besides the tool.
CHECKOUT = ["examples", "benchmarks/workloads", "test/data/nntrainer-cases"]


@dataclass
class Block:
    line: int
    mark: str
    language: str
    text: str

    @property
    def runs(self):
        return self.language in ("sh", "python") and not self.mark


def blocks(page):
    text = page.read_text()
    return [
        Block(text.count("\n", 0, match.start(3)), match[1] or "", match[2], match[3])
        for match in FENCE.finditer(text)
    ]


def needs(page, word):
    """Whether a block that runs has that word."""
    return any(block.runs and word in block.text for block in blocks(page))


def name_of(page):
    return str(page.relative_to(ROOT))


def script(page):
    """One script for the page, so that `cd` and `export` last from block to block."""
    parts = []
    for block in blocks(page):
        text = f"<<'END_OF_BLOCK'\n{block.text}END_OF_BLOCK"
        if block.mark.startswith("file: "):
            parts.append(f"cat >{shlex.quote(block.mark.removeprefix('file: '))} {text}")
        elif block.runs:
            parts.append(f"echo '== {name_of(page)}:{block.line}'")
            if block.language == "python":
                parts.append(f"{shlex.quote(sys.executable)} - {text}")
            else:  # `set -e` would overlook a failure before `&&`
                parts.append(block.text.replace(" && ", "\n"))
    return "\n".join(parts)


def run(page, folder, **variables):
    """Runs the page's blocks in `folder`, which becomes a stand-in for a built checkout."""
    for part in CHECKOUT:
        shutil.copytree(ROOT / part, folder / part)
    shutil.copytree(
        ROOT / "test/data/language", folder / "SmolLM2-135M-Instruct"
    )  # a tiny stand-in
    write_guide_files(folder)
    (folder / "build/cli").mkdir(parents=True)
    (folder / "build/cli/nntrainer").symlink_to(PROGRAM)
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", **variables}
    if page != ROOT / "README.md":  # which must find the tool itself
        environment["PATH"] = f"{folder / 'build/cli'}:{environment['PATH']}"
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script(page)],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )
    print(result.stdout)
    assert result.returncode == 0, result.stdout[result.stdout.rfind(f"== {name_of(page)}") :]
