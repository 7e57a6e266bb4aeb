"""The manual's commands run, and what it names exists. test/peer has the guides that need torch."""

import functools
import os
import re
import subprocess

import manual
import pytest
from manual import FENCE, GUIDES, blocks, name_of, needs
from support import PROGRAM, ROOT, Tool

BUILD = PROGRAM.parents[1]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL, *ROOT.glob("examples/*/README.md")]
COMMANDS = ["check", "train", "eval", "predict", "generate", "tokenize", "bench", "export"]
QUICK = [p for p in GUIDES if any(b.runs for b in blocks(p)) and not needs(p, "torch")]


def prose(page):
    return FENCE.sub("", page.read_text())


def links(page):
    """Gives (file, anchor) for each relative link."""
    for target in re.findall(r"\]\((?!https?:)([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@functools.cache
def anchors(page):
    """As GitHub makes them: a repeated one gets a number."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    return {f"{s}-{n}" if (n := slugs[:k].count(s)) else s for k, s in enumerate(slugs)}


def command_lines(page):
    """The lines of `sh` blocks, run or not, and the spans of code in the text."""
    shell = "".join(block.text for block in blocks(page) if block.language == "sh")
    spans = [span.replace("\n", " ") for span in re.findall(r"`([^`]+)`", prose(page))]
    return shell.replace("\\\n", " ").splitlines() + spans


@functools.cache
def options_of(*command):
    return set(re.findall(r"--[a-z-]+", Tool().run(*command, "--help").stdout))


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """Installs the build to a scratch folder, and gives the variables that find it there."""
    if os.environ.get("NNTRAINER_SANITIZED"):
        pytest.skip("plain programs cannot load sanitised libraries")
    if not (BUILD / "build.ninja").exists():
        pytest.skip("the tool is not in a build folder")
    root = tmp_path_factory.mktemp("installed")
    install = ["meson", "install", "-C", BUILD, "--quiet", "--no-rebuild", "--destdir", root]
    subprocess.run(install, check=True)
    for file in root.rglob("*.pc"):
        file.write_text(file.read_text().replace("prefix=/", f"prefix={root}/", 1))
    (library,) = root.rglob("libcapi-nntrainer.so")
    return {
        "PKG_CONFIG_PATH": f"{library.parent}/pkgconfig:{os.environ.get('PKG_CONFIG_PATH', '')}",
        # A build for /usr sets no run path.
        "LD_LIBRARY_PATH": str(library.parent),
        "NNTRAINER_LIBRARY": str(library),
        "PYTHONPATH": str(ROOT / "python"),
    }


@pytest.mark.parametrize("page", QUICK, ids=name_of)
def test_the_commands_run(page, tmp_path, request):
    is_linked = needs(page, "pkg-config") or needs(page, "import nntrainer")
    manual.run(page, tmp_path, **(request.getfixturevalue("libraries") if is_linked else {}))


def test_each_comment_marks_a_block():
    for page in GUIDES:
        assert "<!--" not in prose(page), name_of(page)
        for block in blocks(page):
            assert re.fullmatch(r"|(file|not run): \S.*", block.mark), name_of(page)


def test_links_resolve():
    broken = [
        f"{name_of(page)}: {file}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert not set(MANUAL) - {file for file, _ in links(ROOT / "README.md")}


def test_named_options_exist():
    unknown = []
    for page in PAGES:
        for line in command_lines(page):
            if match := re.match(rf"(?:nntrainer )?({'|'.join(COMMANDS)})( |$)", line):
                known = options_of(match[1])
            elif re.match(r"nntrainer [a-z]", line):
                unknown.append(f"{name_of(page)}: {line}")
                continue
            elif line.startswith("nntrainer ") or (line.startswith("--") and is_about_tool(line)):
                known = options_of().union(*map(options_of, COMMANDS))
            else:
                continue
            named = set(re.findall(r"(?<!\S)--[a-z-]+", line))
            unknown += [f"{name_of(page)}: {option}" for option in named - known]
    assert not unknown


def is_about_tool(span):
    """An option on its own is the tool's, unless it is one of these of gbs and the benchmarks."""
    return span.split()[0] not in ("--define", "--batch", "--shape", "--settings")


def test_named_scripts_exist():
    pattern = r"(?<![\w/.-])(?:scripts|benchmarks|examples|test|docs|\.ci)/[\w./-]*"
    missing = [
        f"{name_of(page)}: {path}"
        for page in PAGES
        for line in command_lines(page)
        for path in re.findall(pattern, line)
        if not (ROOT / path).exists()
    ]
    assert not missing
