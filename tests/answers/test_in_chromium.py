"""The answer page as a worker meets it, mounted under a prefix."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from handoff_sdk.errors import MarketplaceUnavailable
from handoff_sdk.judging.evidence import MAX_FILE_BYTES
from tests.answers.conftest import CODE, link
from tests.browser import PHONE, serving
from tests.support import NOTE, packet

MARKUP = "</textarea><img src=x><b>Café &amp; 営業中</b>"


@pytest.fixture
def site(client):
    with serving(Starlette(routes=[Mount("/hooks/handoff", client.asgi_app())])) as url:
        yield f"{url}/hooks/handoff"


def test_a_worker_answers_by_keyboard_and_is_paid(page, site, box, client, market, photo):
    task = client.post(packet())
    page.goto(site + link(task))
    page.keyboard.press("Tab")
    page.keyboard.type(NOTE)
    page.keyboard.press("Tab")
    expect(page.get_by_label("Photos")).to_be_focused()
    page.get_by_label("Photos").set_input_files(photo)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#code")).to_have_text(CODE)
    page.goto(site + link(task))
    expect(page.locator("#code")).to_have_text(CODE)

    market.finish(task.id, "s1")
    box.advance(timedelta(minutes=10))
    client.sweep()
    outcome = client.get(task.id).outcome
    assert outcome.verified
    assert outcome.submissions[0].text == NOTE
    assert client.evidence(outcome.submissions[0].files[0].sha256) == photo.read_bytes()


def test_an_oversized_file_on_a_phone_costs_only_the_file(page, site, client, photo, tmp_path):
    huge = tmp_path / "<i>huge.jpg"
    huge.write_bytes(bytes(MAX_FILE_BYTES + 15_000_000))
    page.set_viewport_size(PHONE)
    page.goto(site + link(client.post(packet(ask=f"{MARKUP} {'W' * 80}"))))
    page.get_by_label("Your note").fill(f"\n{MARKUP}")
    page.get_by_label("Photos").set_input_files(huge)
    page.get_by_role("button", name="Send answer").click()

    expect(page.get_by_role("alert")).to_contain_text("“<i>huge.jpg” is over 30 MB")
    expect(page.get_by_label("Your note")).to_have_value(f"\n{MARKUP}")
    expect(page.locator("#listing")).to_contain_text(MARKUP)
    assert page.locator("img, b, i, script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    page.get_by_label("Photos").set_input_files(photo)
    page.get_by_role("button", name="Send answer").click()
    expect(page.locator("#code")).to_have_text(CODE)


def test_a_note_alone_is_sent_again_after_an_outage(page, site, client, market):
    page.goto(site + link(client.post(packet(checks=[], accept_if="A written note"))))
    page.get_by_label("Your note").fill(NOTE)
    market.failure = MarketplaceUnavailable("Down.")
    page.get_by_role("button", name="Send answer").click()
    expect(page.get_by_role("alert")).to_contain_text("try again")
    market.failure = None
    page.get_by_role("button", name="Send answer").click()
    expect(page.locator("#code")).to_have_text(CODE)
