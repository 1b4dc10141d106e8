"""A listing that the marketplace refuses costs no row, but one that a person declines ends it."""

from handoff_sdk.testing import Sandbox
from tests.campaigns.support import open_listings, play, start
from tests.support import sweep_through_retries


def test_a_refusal_that_a_later_sweep_meets_costs_no_row(box):
    box.faults.disconnect("create", times=20)
    start(box.client)
    box.faults.clear()
    box.faults.fail("create", status=422)
    sweep_through_retries(box)
    assert "declined" in [task.status for task in box.client.tasks()]
    assert [row["status"] for row in play(box, ["9-5", "9-5"])] == ["agreed"]


def test_a_listing_that_a_reviewer_declines_is_not_posted_again(tmp_path):
    with Sandbox(tmp_path, settings='[redaction]\ndoubts = "review"') as box:
        start(box.client, [{"shop": "the flat of Maud Pemberton, door code 4471, ref 88213907"}], reposts=2)
        [review] = box.client.reviews()
        review.reject("That is a home")
        box.client.sweep()
        [row] = box.client.campaigns.results("hours")
        assert (row["status"], box.client.reviews(), open_listings(box)) == ("unanswered", [], [])
