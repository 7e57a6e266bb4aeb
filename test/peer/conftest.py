"""Tests of the built tool against PyTorch and ONNX Runtime. See scripts/test-peers."""

import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "test/cli"), str(ROOT / "benchmarks")]

from support import Tool


@pytest.fixture
def tool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Tool()
