"""Each injected fault, as the adapter's caller meets it."""

from datetime import timedelta

import pytest

from handoff_sdk.errors import InvalidInput, MarketplaceUnavailable, ReplyLost
from tests.sandbox.conftest import listing


def test_a_lost_reply_is_repeated_where_creates_are_deduplicated(adapter, market):
    market.faults.lose_reply("create", times=2)
    listing_id = adapter.create(listing())
    assert [each.id for each in market.listings()] == [listing_id]


def test_without_deduplication_a_lost_reply_is_reported_and_a_repeat_buys_twice(connect, market):
    adapter = connect(dedupes_create=False)
    assert (adapter.terms.dedupes_create_for, adapter.terms.lookup_is_authoritative) == (None, False)
    market.faults.lose_reply()
    with pytest.raises(ReplyLost):
        adapter.create(listing())
    assert [each.id for each in market.listings()] == [adapter.find("task_1")]
    adapter.create(listing())
    assert len(market.listings()) == 2


@pytest.mark.parametrize(
    ("fault", "error"),
    [("fail", ReplyLost), ("disconnect", MarketplaceUnavailable), ("rate_limit", MarketplaceUnavailable)],
)
def test_other_faults_do_not_act_and_touch_only_their_operation(adapter, market, clock, fault, error):
    getattr(market.faults, fault)("create", times=99)
    assert adapter.find("task_1") is None
    with pytest.raises(error):
        adapter.create(listing())
    assert market.listings() == []
    market.faults.clear()
    clock.advance(timedelta(seconds=1))
    assert adapter.create(listing())


def test_a_fault_that_could_never_fire_is_refused(market):
    with pytest.raises(InvalidInput, match="create"):
        market.faults.fail("craete")


def test_events_can_be_dropped_repeated_and_shuffled(adapter, market):
    def ids_after_submitting(count):
        for _ in range(count):
            market.submit("task_1")
        return [adapter.verify_webhook(*delivery).id for delivery in market.take_webhooks()]

    adapter.create(listing(slots=9))
    market.faults.drop_events()
    assert ids_after_submitting(1) == []
    market.faults.clear()
    assert ids_after_submitting(0) == []
    market.faults.repeat_events(3)
    ids = ids_after_submitting(4)
    assert (len(set(ids)), ids) == (4, ids[:4] * 3)
    market.faults.shuffle_events(1)
    ids = ids_after_submitting(4)
    assert [ids.count(each) for each in set(ids)] == [3] * 4
    assert ids != ids[:4] * 3
