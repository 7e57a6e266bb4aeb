"""Each of ONNX's own node tests gives its values, or is refused with its operator's name."""

import re

import backend_cases
import pytest
from support import ROOT


@pytest.fixture(scope="module")
def results():
    return backend_cases.outcomes()


def test_no_case_is_wrong(results):
    assert {case.name: message for case, verdict, message in results if verdict == "wrong"} == {}


def test_each_refusal_names_an_operator(results):
    for case, verdict, message in results:
        names = backend_cases.operators_of(case)
        assert verdict != "refused" or any(name in message for name in names), (case.name, message)


def test_the_page_has_this_coverage(results):
    page = re.sub(r"\s+", " ", (ROOT / "docs/reference/onnx.md").read_text())
    for line in backend_cases.summary(results):
        assert line in page, "paste in what `scripts/peer-python test/peer/backend_cases.py` prints"
