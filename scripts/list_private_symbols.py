#!/usr/bin/env python3
"""Writes the core's version script: nntrainer/exports.map, without the functions that only the core
calls, whose names would take much of a phone's room.

Usage: list_private_symbols.py OUTPUT USER... -- OBJECT...

A function stays if the USERs, which are source files or folders of them, have its name and that of
its class; for one outside a class, in the same file. If one is wrongly left out, linking fails.
"""

import re
import subprocess
import sys
from pathlib import Path

CORE = Path(__file__).resolve().parents[1] / "nntrainer"
BASE = r"\b(?:class|struct|public) (?:\w+::)*(\w+)"


def words(file: Path) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r'//.*|"(?:\\.|[^"\\\n])*"', "", file.read_text("utf-8"))))


def names(symbol: str) -> set[str]:
    """Of its namespaces, its class and itself."""
    found, rest = set(), re.sub(r"^_ZN[KOR]*", "", symbol)
    while part := re.match(r"\d+", rest):
        end = part.end() + int(part[0])
        found.add(rest[part.end() : end])
        rest = rest[end:]
    return found


def main() -> None:
    output, *arguments = sys.argv[1:]
    split = arguments.index("--")
    paths = [
        file
        for user in map(Path, arguments[:split])
        for file in ([user] if user.is_file() else [*user.rglob("*.cpp"), *user.rglob("*.h")])
    ]
    files = [words(file) for file in paths]
    used = set().union(*files)
    # A class that no user declares or derives from needs no constructor for its part as a base.
    bases = {name for file in paths for name in re.findall(BASE, file.read_text("utf-8"))}
    listed = subprocess.check_output(
        ["nm", "-g", "--defined-only", *arguments[split + 1 :]], text=True
    )
    private = ""
    for kind, symbol in sorted(
        set(re.findall(r" ([TWu]) (_Z\w*9nntrainer\w+)$", listed, re.MULTILINE))
    ):
        needed = names(symbol) - {"nntrainer"}
        if any(name[0].isupper() for name in needed):
            is_for_base = any(
                re.search(f"{len(name)}{name}[CD]2E", symbol) for name in needed - bases
            )
            is_named = needed <= used and not is_for_base
        else:
            is_named = any(needed <= file for file in files)
        # Whoever uses a header's constant or function template has a copy of their own.
        if kind != "T" or not is_named:
            private += f"{symbol}; "
    script = (CORE / "exports.map").read_text("utf-8")
    script = script.replace("local: ", f"local: {private}")
    # It runs in every build, and a new date alone would link everything again.
    if not Path(output).exists() or Path(output).read_text("utf-8") != script:
        Path(output).write_text(script, "utf-8")


if __name__ == "__main__":
    main()
