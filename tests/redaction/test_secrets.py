"""Runs the model-labelled cases for credentials, cards, bank details and internals."""

import pytest

from handoff_sdk.redaction import Redactor

from .scoring import judge, load

CASES = load("secrets")


@pytest.mark.parametrize("marked", CASES, ids=range(1, len(CASES) + 1))
def test_exactly_the_marked_values_go(marked):
    result = judge(Redactor(), marked)
    assert all(result.removed + result.kept), result.output
