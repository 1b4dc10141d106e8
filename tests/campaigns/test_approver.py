"""A campaign's approval names whoever gave it."""

import pytest

from handoff_sdk.errors import WrongState
from tests.campaigns.support import start


def test_the_first_approver_is_named_and_stands(box):
    box.client.finance.set_caps("default", approval_above_pence=1000)
    start(box.client, 2, budget_pence=2750)
    [first], [second] = box.client.reviews(), box.client.reviews()
    assert first.accept(by="ada").by == "ada"
    with pytest.raises(WrongState, match="Approved by ada"):
        second.accept(by="bo")
