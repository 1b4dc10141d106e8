"""People go and businesses stay, in the model-labelled cases of cases/people.txt."""

import pytest

from handoff_sdk.redaction import Redactor

from .scoring import judge, load

CASES = load("people")


@pytest.mark.parametrize("marked", CASES, ids=range(1, len(CASES) + 1))
def test_exactly_the_personal_data_goes(marked):
    result = judge(Redactor(), marked)
    assert all(result.removed + result.kept), result.output


def test_an_irish_mobile_is_not_taken_for_a_british_service_number():
    assert Redactor().redact("If it is broken call 087 418 2936").text == "If it is broken call [PHONE_1]"
    assert not Redactor().redact("If it is broken call 0871 418 2936").findings
