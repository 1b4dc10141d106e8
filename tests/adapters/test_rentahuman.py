"""RentAHuman's adapter, through the real client and store, against its fake."""

import io
import json
import os
from contextlib import closing
from datetime import timedelta
from decimal import Decimal

import httpx
import pytest
from PIL import Image

from handoff_sdk.adapters.rentahuman import RentAHuman
from handoff_sdk.core.marketplace import Account
from handoff_sdk.errors import DoesNotFit, InvalidInput, MarketplaceRefused, UnrecognisedReply
from handoff_sdk.testing.conformance import Conformance, staged
from tests.adapters.fake_rentahuman import Fake, require

SHOPFRONT = {
    "goal": "Check that a gallery's shop sign agrees with its directory entry",
    "reason": "checkpoint_stall",
    "last_verified": "directory entry parsed",
    "tried": ["loaded the directory entry twice", "no street imagery for this address"],
    "ask": "Take a photo of the front of Priory Galleries that shows its sign",
    "accept_if": "The sign can be read in one or more photos",
    "deadline_hours": 48,
    "spend_cap_pence": 1500,
}
CHECKED = {"checks": [{"type": "photos"}], "on_fail": "reject"}


class TestConformance(Conformance):
    def make_rig(self, clock):
        return Fake(clock)


class World:
    def __init__(self, rig, stage):
        self.rig, self.stage, self.client = rig, stage, stage.client

    def post(self, **changes):
        self.task = self.client.post(SHOPFRONT | self.rig.packet | changes)

    def submit(self, photos=1):
        file = io.BytesIO()
        Image.radial_gradient("L").save(file, "JPEG")
        self.rig.submit(self.stage, self.task.id, "Here it is.", [file.getvalue()] * photos)

    def sweep(self, hours=1):
        self.stage.advance(timedelta(hours=hours))
        self.client.sweep()
        return self.client.get(self.task.id)

    def held(self):
        return self.client.spend().reserved_pence


@pytest.fixture
def world(tmp_path):
    with staged(Fake, tmp_path) as (rig, stage):
        yield World(rig, stage)


@pytest.fixture
def adapter(world, tmp_path):
    account = Account(
        name="rentahuman",
        options={},
        credential=world.rig.key,
        credential_env="RENTAHUMAN_API_KEY",
        webhook_secrets=[world.rig.secret],
        home=tmp_path,
        clock=world.rig.clock,
        sleep=lambda seconds: None,
    )
    with closing(RentAHuman(account)) as market:
        yield market


def test_the_shopfront_goes_from_post_to_paid(world):
    world.post()
    world.submit()
    assert world.sweep().status == "in_review"
    world.client.reviews()[0].accept()
    outcome = world.sweep().outcome
    assert (outcome.status, outcome.verified, world.held()) == ("accepted", True, 0)
    assert world.rig.charged() == world.task.quote.native_total
    assert abs(world.client.spend().settled_pence - world.rig.charged() * Decimal("0.79")) < 1


def test_a_preview_without_a_credential_gives_the_same_quote(world):
    del os.environ["RENTAHUMAN_API_KEY"]
    with type(world.client)() as keyless:
        world.rig.handle = lambda request: pytest.fail("A request was made.")
        quote = keyless.preview(SHOPFRONT | world.rig.packet).quote
    del world.rig.handle
    world.post()
    assert quote == world.task.quote


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"location": None}, "location"),
        ({"estimated_minutes": 4}, "at least 5"),
        ({"accept_if": "A sign"}, "acceptance terms"),
        ({"ask": "Take a photo immediately"}, "time_policy"),
    ],
)
def test_what_does_not_fit_is_refused_with_its_cause(world, changes, cause):
    with pytest.raises(DoesNotFit, match=cause):
        world.post(**changes)
    assert (world.held(), world.rig.listing_count()) == (0, 0)


@pytest.mark.parametrize("fee", ["0.1", "0.25"])
def test_a_changed_fee_stops_the_post(world, fee):
    world.rig.fee = Decimal(fee)
    with pytest.raises(UnrecognisedReply, match="fee_percent"):
        world.post()
    assert world.rig.listing_count() == 0


def test_an_unfunded_bounty_asks_for_a_person_until_it_is_paid_for(world):
    world.rig.funded = False
    world.post()
    task = world.sweep()
    assert (task.status, "wallet" in task.attention) == ("needs_attention", True)
    world.rig.bounties[task.listing_id]["status"] = "open"
    assert world.sweep().status == "open"


def test_only_as_many_are_hired_as_there_are_slots(world):
    world.post(slots=3, spend_cap_pence=5000)
    applicants = [world.rig.apply(world.task.listing_id) for _ in range(5)]
    world.sweep()
    world.sweep()
    assert [one["status"] for one in applicants] == ["accepted"] * 3 + ["pending"] * 2


def test_an_approval_is_not_a_payment_and_accept_finishes_it(world, adapter):
    world.post()
    world.submit()
    world.rig.submissions["sub_1"]["status"] = "approved"
    assert adapter.read("bounty_1").submissions[0].state == "pending"
    world.rig.release_stumbles = True
    adapter.accept("bounty_1", "sub_1")
    adapter.accept("bounty_1", "sub_1")
    state = adapter.read("bounty_1")
    assert (state.submissions[0].state, state.charged.total) == ("paid", world.rig.charged())


def test_rejected_work_takes_a_long_reason_and_is_never_released(world, adapter):
    world.post()
    world.submit()
    adapter.reject("bounty_1", "sub_1", "x" + "📷" * 900)
    with pytest.raises(MarketplaceRefused):
        adapter.accept("bounty_1", "sub_1")
    assert world.rig.charged() == 0


def test_a_rejection_stays_held_and_a_won_appeal_is_booked(world):
    world.post(**CHECKED)
    world.submit(photos=0)
    assert (world.sweep().status, world.held() > 0) == ("rejected", True)
    world.rig.pay(world.rig.escrows["esc_1"])
    world.sweep()
    assert (world.held(), world.client.spend().settled_pence > 0) == (0, True)


@pytest.mark.parametrize(
    "reshape",
    [
        lambda sent: {"uploads" if key == "files" else key: value for key, value in sent.items()},
        lambda sent: sent | {"files": [], "notes": "", "evidence": sent["files"]},
        lambda sent: sent | {"files": [{"url": "https://worker.example/photo.jpg"}]},
        lambda sent: sent | {"files": [], "answers": [{"photo": "front"}]},
        lambda sent: sent | {"files": [], "photos": sent["files"]},
        lambda sent: sent | {"submittedAt": {"_seconds": 1}},
    ],
    ids=["renamed", "moved", "another host", "answers", "moved beside notes", "time"],
)
def test_evidence_of_an_unknown_shape_goes_to_a_person(world, reshape):
    world.post(**CHECKED)
    world.submit()
    world.rig.reshape = reshape
    assert world.sweep().status == "in_review"
    assert [review.verdict for review in world.client.reviews()] == ["unsure"]


def test_a_list_of_an_unknown_shape_goes_to_a_person_and_frees_nothing(world):
    world.post(**CHECKED)
    world.submit()
    world.rig.reshape = lambda sent: {"submission": sent}
    assert (world.sweep().status, world.held() > 0) == ("needs_attention", True)
    world.rig.reshape = dict
    assert world.sweep().status == "accepted"


def test_an_unknown_status_frees_nothing(world):
    world.post()
    world.rig.bounties["bounty_1"]["status"] = "archived"
    assert (world.sweep().status, world.held() > 0) == ("needs_attention", True)


def test_a_bounty_is_found_by_its_reference_on_any_page(world, adapter):
    for number in range(3):
        world.post(title=f"Errand number {number}")
    assert (adapter.find(world.task.id), adapter.find("ho_other")) == ("bounty_3", None)


def test_an_event_names_its_bounty_if_it_can(world, adapter):
    world.rig.events = [json.dumps({"id": "a", "data": data}) for data in ({"bountyId": "b"}, [])]
    events = [adapter.verify_webhook(*delivery) for delivery in world.rig.webhooks()]
    assert [(event.id, event.listing_id) for event in events] == [("a", "b"), ("a", None)]


def test_account_set_up(world, adapter):
    assert adapter.register_webhook("https://agent.example/hook") == world.rig.secret
    with pytest.raises(InvalidInput, match="https"):
        adapter.register_webhook("http://agent.example/hook")
    assert adapter.diagnose()[0].level == "ok"
    world.rig.handle = lambda request: httpx.Response(401, json={"error": "Invalid API key"})
    with pytest.raises(MarketplaceRefused, match="Invalid API key"):
        adapter.diagnose()


@pytest.mark.parametrize(("delivers", "end"), [(True, "in_review"), (False, "expired")])
@pytest.mark.parametrize("status", ["assigned", "closed"])
def test_a_hired_worker_has_a_day_past_the_deadline(world, status, delivers, end):
    world.post()
    application = world.rig.apply("bounty_1")
    world.sweep()
    world.rig.bounties["bounty_1"]["status"] = status
    assert (world.sweep(48).status, world.rig.escrows["esc_1"]["status"]) == ("open", "locked")
    if delivers:
        world.rig.deliver(application, "Here it is.", [])
    assert (world.sweep(1 if delivers else 24).status, world.held() > 0) == (end, delivers)


def one_bare_escrow(found, query):
    require("applicationId" in query, 400, "applicationId is required")
    return {"escrow": {"id": found[0]["id"], "status": found[0]["status"]}}


def test_other_likely_shapes_are_paid(world):
    world.rig.show_escrows = one_bare_escrow
    world.rig.reshape = lambda sent: {
        "submissionId": sent["id"],
        "status": sent["status"],
        "createdAt": sent["submittedAt"],
        "text": sent["notes"],
        "files": [file["url"] for file in sent["files"]],
    }
    world.post(**CHECKED)
    world.submit()
    assert (world.sweep().status, world.rig.charged()) == ("accepted", world.task.quote.native_total)


def test_another_bountys_payment_is_not_ours(world, adapter):
    world.post()
    other = {"id": "other", "bountyId": "other", "status": "released"}
    world.rig.show_escrows = lambda found, query: {"escrows": [other]}
    assert adapter.read("bounty_1").charged.total == 0


def test_a_bounty_completed_with_no_escrow_frees_nothing(world):
    world.post()
    world.rig.bounties["bounty_1"]["status"] = "completed"
    assert (world.sweep().status, world.held() > 0) == ("needs_attention", True)


def test_delivered_work_that_is_not_listed_goes_to_a_person(world):
    world.post()
    world.submit()
    world.rig.submissions["sub_1"]["bountyId"] = "elsewhere"
    assert world.sweep().status == "needs_attention"


def test_a_refusal_gives_its_code_and_never_the_key(world, adapter):
    refusal = {"error": f"Bad key {world.rig.key}", "error_code": "revoked", "fix": None}
    world.rig.handle = lambda request: httpx.Response(401, json=refusal)
    with pytest.raises(MarketplaceRefused, match=r"Bad key \[key\] \(revoked\)"):
        adapter.diagnose()


@pytest.mark.parametrize("last_cursor", [None, "1"], ids=["ends", "loops"])
def test_a_list_is_read_past_a_hundred_pages_unless_it_loops(world, adapter, last_cursor):
    def page(request):
        number = int(request.url.params.get("cursor", 0))
        cursor = str(number + 1) if number < 110 else last_cursor
        bounties = [{"id": f"b{number}", "description": "An errand"}]
        return httpx.Response(200, json={"bounties": bounties, "hasMore": bool(cursor), "nextCursor": cursor})

    world.rig.handle = page
    if last_cursor is None:
        assert len(adapter.listings()) == 111
    else:
        with pytest.raises(UnrecognisedReply, match="to its end"):
            adapter.listings()
