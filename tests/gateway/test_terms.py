"""What the server's settings fix, no packet changes."""

import pytest

from handoff_sdk import checks, errors
from handoff_sdk.testing import Sandbox
from tests.support import NOTE, packet

TERMS = """
[keys.default.terms]
checks = [{ type = "photos", min = 1 }]
on_fail = "review"
max_payout = "£7"
allow_public = false
"""


@pytest.fixture
def box(tmp_path):
    with Sandbox(tmp_path / "box", settings=TERMS) as box:
        yield box


def test_required_checks_and_on_fail_bind_a_packet_that_says_otherwise(gateway, box):
    client, lax = gateway.client(), packet(checks=[checks.Text()], on_fail="reject")
    shown, task = client.preview(lax), client.post(lax)
    assert "1 photo" in shown.listing.description
    assert any("terms fix on_fail" in warning for warning in task.warnings)
    assert client.post(lax).id == task.id
    box.submit(task.id, text=NOTE)
    box.client.sweep()
    [review] = box.client.reviews()
    assert [(check.type, check.verdict) for check in review.checks] == [("text", "pass"), ("photos", "fail")]


def test_a_packet_with_no_checks_is_still_held_to_its_sentence(box):
    task = box.client.post(packet(checks=[]))
    box.submit(task.id, text=NOTE)
    box.client.sweep()
    assert {"accept_if", "photos"} <= {check.type for check in box.client.reviews()[0].checks}


@pytest.mark.parametrize("change", [{"payout_pence": 701}, {"public": ["Harbour Bakery"]}])
def test_a_packet_outside_the_terms_holds_nothing(gateway, change):
    client = gateway.client()
    for call in (client.preview, client.post):
        with pytest.raises(errors.DoesNotFit) as refusal:
            call(packet(**change))
        assert refusal.value.code == "outside_terms"
    assert client.spend().reserved_pence == 0
    assert client.post(packet(payout_pence=700)).status == "open"


def test_other_keys_are_not_bound(gateway):
    assert gateway.client("sales").post(packet(payout_pence=900, public=["Harbour Bakery"])).status == "open"


@pytest.mark.parametrize("line", ['checks = [{ type = "fotos" }]', "max_payout = 7", 'onfail = "review"'])
def test_a_mistyped_term_is_refused(tmp_path, line):
    with pytest.raises(errors.InvalidSettings, match=r"keys.default.terms"):
        Sandbox(tmp_path / "box", settings=f"[keys.default.terms]\n{line}")
