"""Tests that drive the built tool, which the environment variable NNTRAINER names."""

import os

import pytest
from support import Tool


def pytest_configure(config):
    config.addinivalue_line("markers", "capped: limits address space, which sanitisers need")


def pytest_runtest_setup(item):
    if item.get_closest_marker("capped") and os.environ.get("NNTRAINER_SANITIZED"):
        pytest.skip("sanitisers cannot run under an address-space cap")


@pytest.fixture
def tool(tmp_path, monkeypatch):
    """The tool, run in an empty folder that is also the test's current one."""
    monkeypatch.chdir(tmp_path)
    return Tool()
