"""Imports real models from both of PyTorch's exporters, and compares outputs with ONNX Runtime,
gradients with float64 PyTorch, and our own export with the original."""

import argparse
import sys
import tempfile
from pathlib import Path

import onnx_parity as parity
import pretrained
import ties
from harness import print_header, print_row

OUTPUT_LIMIT = 1e-4


def check(name: str, exporter: str, peer: parity.Peer, folder: Path) -> bool:
    model = pretrained.onnx_file(name, exporter, peer)
    (expected,) = parity.run_onnx(model, peer.arrays())
    imported = parity.output_error(parity.predict(model, peer.arrays(), folder), expected)
    parity.run_tool("export", model, "--output", folder / "ours.onnx")
    exported = parity.output_error(
        parity.run_onnx(folder / "ours.onnx", peer.arrays())[0], expected
    )
    mine, single = parity.compare_gradients(model, peer, folder)
    ours, theirs = mine.error(), single.error()
    holds = imported <= OUTPUT_LIMIT >= exported and ours <= ties.allowed(theirs)
    errors = (f"{error:.1e}" for error in (imported, exported, ours, theirs))
    print_row(name, exporter, *errors, f"{mine.taken} of {mine.ties}", "ok" if holds else "FAILED")
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=pretrained.MODELS, default=pretrained.MODELS)
    parser.add_argument(
        "--exporters", nargs="+", choices=parity.EXPORTERS, default=parity.EXPORTERS
    )
    parser.add_argument(
        "--skip-unreachable",
        action="store_true",
        help="warn, and do not fail, if a model cannot be downloaded",
    )
    arguments = parser.parse_args()
    errors = ("outputs", "our export", "gradient", "PyTorch's gradient")
    print_header("model", "exporter", *errors, "ties taken the other way", "")
    results = []
    for name in arguments.models:
        if problem := pretrained.download(name):
            print_row(name, *[""] * 6, "SKIPPED" if arguments.skip_unreachable else "FAILED")
            print(f"!!!!!!!! {name} WAS NOT CHECKED: {problem}", file=sys.stderr, flush=True)
            results.append(arguments.skip_unreachable)
            continue
        peer = pretrained.load(name)
        for exporter in arguments.exporters:
            with tempfile.TemporaryDirectory() as folder:
                results.append(check(name, exporter, peer, Path(folder)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
