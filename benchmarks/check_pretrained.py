"""Imports real models from both of PyTorch's exporters, and compares outputs with ONNX Runtime,
gradients with float64 PyTorch, and our own export with the original."""

import argparse
import sys
import tempfile
from pathlib import Path

import onnx_parity as parity
import pretrained
from harness import print_header, print_row

OUTPUT_LIMIT = 1e-4
GRADIENT_LIMIT = 1e-5  # or three times the error of float32 PyTorch


def check(name: str, exporter: str, peer: parity.Peer, folder: Path) -> bool:
    model = pretrained.onnx_file(name, exporter, peer)
    (expected,) = parity.run_onnx(model, peer.arrays())
    imported = parity.output_error(parity.predict(model, peer.arrays(), folder), expected)
    parity.run_tool("export", model, "--output", folder / "ours.onnx")
    exported = parity.output_error(
        parity.run_onnx(folder / "ours.onnx", peer.arrays())[0], expected
    )
    ours, theirs = parity.gradient_errors(model, peer, folder)
    holds = imported <= OUTPUT_LIMIT >= exported and ours <= max(GRADIENT_LIMIT, 3 * theirs)
    errors = (f"{error:.1e}" for error in (imported, exported, ours, theirs))
    print_row(name, exporter, *errors, "ok" if holds else "FAILED")
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=pretrained.MODELS, default=pretrained.MODELS)
    parser.add_argument(
        "--exporters", nargs="+", choices=parity.EXPORTERS, default=parity.EXPORTERS
    )
    arguments = parser.parse_args()
    print_header("model", "exporter", "outputs", "our export", "gradient", "PyTorch's gradient", "")
    results = []
    for name in arguments.models:
        peer = pretrained.load(name)
        for exporter in arguments.exporters:
            with tempfile.TemporaryDirectory() as folder:
                results.append(check(name, exporter, peer, Path(folder)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
