"""On a phone, whatever goes wrong, a worker keeps what they did or is told what to do again."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from handoff_sdk import checks
from handoff_sdk.errors import MarketplaceUnavailable
from tests.answers.conftest import CODE, link
from tests.browser import PHONE, serving
from tests.support import NOTE, packet

PRICE = checks.Fields(fields={"price": {"type": "money", "max": 2000}})


@pytest.fixture
def visit(page, client):
    def post_and_open(*asked, **changes):
        task = client.post(packet(checks=list(asked), **changes))
        page.goto(site + link(task))
        return task

    page.set_viewport_size(PHONE)
    with serving(client.asgi_app()) as site:
        yield post_and_open


def send(page):
    page.get_by_role("button", name="Send").click()


def finish(box, client, market, task):
    market.finish(task.id, "s1")
    box.advance(timedelta(minutes=10))
    client.sweep()


def test_a_photo_lost_to_an_outage_is_asked_for_again(page, visit, market, photo):
    visit(checks.AnyOf(checks=[checks.Photos(), checks.Text()]), PRICE)
    page.get_by_label("price").fill("3")
    page.get_by_label("Files").set_input_files(photo)
    market.failure = MarketplaceUnavailable("Down.")
    send(page)
    expect(page.get_by_role("alert")).to_contain_text("Choose any files again")
    market.failure = None
    send(page)
    expect(page.locator("#files:invalid")).to_be_focused()
    page.get_by_label("Files").set_input_files(photo)
    send(page)
    expect(page.locator("#code")).to_have_text(CODE)


def test_a_closed_task_gives_the_answers_back(page, visit, client):
    task = visit(PRICE)
    page.get_by_label("price").fill("3")
    page.get_by_label("Your note").fill(NOTE)
    client.cancel(task.id)
    send(page)
    expect(page.get_by_role("heading")).to_have_text("This task has closed")
    expect(page.locator("#typed")).to_have_text(f"price: £3\n{NOTE}")


@pytest.mark.parametrize("after_a_mistake", [False, True])
def test_going_back_after_sending_offline_finds_everything(page, visit, photo, after_a_mistake):
    visit(PRICE, checks.Photos())
    if after_a_mistake:
        page.get_by_label("price").fill("30")
        page.get_by_label("Photos").set_input_files(photo)
        send(page)
        expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("price").fill("3")
    page.get_by_label("Your note").fill(NOTE)
    page.get_by_label("Photos").set_input_files(photo)
    page.context.set_offline(True)
    with page.expect_event("load", lambda _: page.url.startswith("chrome-error:")):
        send(page)
    page.go_back()
    expect(page.get_by_label("price")).to_have_value("3")
    expect(page.get_by_label("Your note")).to_have_value(NOTE)
    page.context.set_offline(False)
    send(page)
    expect(page.locator("#code")).to_have_text(CODE)


def test_mistakes_come_back_before_any_code(page, visit, box, client, market, photo, tmp_path):
    fields = checks.Fields(fields={"seats": {"type": "integer", "min": 0}, "hours": "opening_hours"})
    task = visit(PRICE, fields, checks.Text(min_chars=10, max_chars=len(NOTE)), checks.Photos())
    (empty := tmp_path / "empty.jpg").touch()
    good = {"price": "3.50", "seats": "12", "hours": "9am-5pm", "Your note": NOTE}
    for change, file, problem in [
        ({"price": "25"}, photo, "at most £20.00"),
        ({"seats": "a dozen"}, photo, "a whole number"),
        ({"Your note": "Open."}, photo, "needs at least 10"),
        ({}, empty, "“empty.jpg” is empty"),
    ]:
        for label, typed in (good | change).items():
            page.get_by_label(label).fill(typed)
        page.get_by_label("Photos").set_input_files(file)
        send(page)
        expect(page.get_by_role("alert")).to_contain_text(problem)
        assert {label: page.get_by_label(label).input_value() for label in good} == good | change
        assert CODE not in page.content()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_label("Photos").set_input_files(photo)
    send(page)
    expect(page.locator("#code")).to_have_text(CODE)
    finish(box, client, market, task)
    assert client.get(task.id).outcome.verified


def test_work_that_is_sent_back_is_fixed_in_place_and_paid_once(page, visit, box, client, market, photo):
    hours = checks.Fields(fields={"hours": "opening_hours"})
    task = visit(hours, PRICE, checks.Photos(), checks.Text(), deadline_hours=1, on_fail="send_back")
    typed = {"price": "3.50", "hours": "9am-5pm", "Your note": "Which door?\nIs it the red one?"}
    for label, answer in typed.items():
        page.get_by_label(label).fill(answer)
    page.get_by_label("Photos").set_input_files(photo)
    send(page)
    expect(page.locator("#code")).to_have_text(CODE)
    finish(box, client, market, task)
    [review] = client.reviews()
    review.send_back("Say what you <b>saw</b>.")
    box.advance(timedelta(hours=2))
    client.sweep()
    market.places.clear()

    page.goto(page.url)
    expect(page.locator("#fix")).to_contain_text("Say what you <b>saw</b>.")
    expect(page.locator("#fix")).to_contain_text(" UTC")
    expect(page.locator("#kept")).to_contain_text(photo.name)
    assert {label: page.get_by_label(label).input_value() for label in typed} == typed
    page.get_by_label("Your note").fill(NOTE)
    send(page)
    expect(page.get_by_text("Your fix will be checked")).to_be_visible()
    page.goto(page.url)
    expect(page.locator("#code")).to_have_text(CODE)
    client.sweep()

    outcome = client.get(task.id).outcome
    assert outcome.verified
    assert NOTE in outcome.submissions[0].text
    assert client.evidence(outcome.submissions[0].files[0].sha256) == photo.read_bytes()
    assert box.charged_pence == 715


def test_inputs_have_fitting_keyboards_and_replace_their_instructions(page, visit):
    fields = checks.Fields(fields={"seats": {"type": "integer", "min": 0}, "degrees": "number"})
    visit(PRICE, fields, checks.Choice(options=["open", "shut"], name="status"), checks.Text(min_chars=10))
    expect(page.get_by_label("price")).to_have_attribute("inputmode", "decimal")
    expect(page.get_by_label("seats")).to_have_attribute("inputmode", "numeric")
    expect(page.get_by_label("degrees")).to_have_attribute("type", "number")
    expect(page.get_by_label("Your note")).to_have_attribute("required", "")
    expect(page.locator("#listing")).to_contain_text("Write a note of at least 10")
    expect(page.locator("#listing")).not_to_contain_text("status:")
    expect(page.locator("#listing")).not_to_contain_text("price:")
