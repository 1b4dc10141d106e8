"""A key's terms, and the review of doubts, hold for a campaign as for one task."""

from datetime import timedelta

import pytest

from handoff_sdk import errors
from handoff_sdk.testing import Sandbox
from tests.campaigns.support import TEMPLATE, open_listings, play, start

SETTINGS = """
[redaction]
doubts = "review"
[keys.default.terms]
checks = [{ type = "fields", fields = { hours = "opening_hours" } }]
max_payout = "£5.50"
allow_public = false
"""


@pytest.fixture
def box(tmp_path):
    with Sandbox(tmp_path / "box", settings=SETTINGS) as box:
        yield box


def test_answers_agree_on_the_keys_own_fields_and_pay_rises_only_to_its_limit(box):
    start(
        box.client,
        packet=TEMPLATE | {"checks": [{"type": "text", "min_chars": 1}]},
        reposts=1,
        raise_pay_percent=50,
    )
    box.advance(timedelta(hours=49))
    box.client.sweep()
    [row] = play(box, ["9-5", "9am to 5pm"])
    assert (row["status"], row["cost_pence"]) == ("agreed", 1210)


def test_public_columns_need_the_keys_leave(box):
    with pytest.raises(errors.InvalidInput, match="do not allow `public`"):
        start(box.client, public_columns=["shop"])


def test_a_doubted_row_is_not_published_and_ends_if_it_is_declined(box):
    start(box.client, [{"shop": "Store 1"}, {"shop": "the kiosk (mention otter" + "4821)"}], reposts=2)
    assert len(open_listings(box)) == 1
    box.client.reviews()[0].reject("It names a customer")
    rows = play(box, ["9-5", "9-5"])
    assert ([row["status"] for row in rows], len(box.listings)) == (["agreed", "unanswered"], 1)
