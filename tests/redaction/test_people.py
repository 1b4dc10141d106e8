"""People go and businesses stay, in the model-labelled cases of cases/people.txt."""

import pytest

from handoff_sdk.redaction import Redactor

from .scoring import judge, load

CASES = load("people")


@pytest.mark.parametrize("marked", CASES, ids=range(1, len(CASES) + 1))
def test_exactly_the_personal_data_goes(marked):
    result = judge(Redactor(), marked)
    assert all(result.removed + result.kept), result.output
