"""Reviewers are told what happened, which is not always what they asked for."""

import pytest
from playwright.sync_api import expect

from handoff_sdk.errors import WrongState
from handoff_sdk.store import submissions
from handoff_sdk.tasks import reviews
from tests.campaigns.support import start
from tests.console.conftest import held, question, submission
from tests.console.test_in_chromium import press, sign_in
from tests.support import NOTE, packet


@pytest.fixture
def visit(page, console):
    """Opens a review item's page, signed in as finance."""
    sign_in(page, f"{console}/review")
    return lambda item: page.goto(f"{console}/review/item?id={item.id}")


def waiting(box, task_id):
    return next(item for item in box.client.reviews() if item.task_id == task_id)


def open_question(box):
    return waiting(box, box.client.post(packet(to="reviewer", checks=[], ask="Which depot?")).id)


def test_the_second_of_two_reviewers_is_told_who_decided_and_how(page, box, visit, monkeypatch):
    asked, work = open_question(box), submission(box)
    visit(asked)
    assert asked.accept("Leeds", by="ada").status == "done"
    page.get_by_label("Answer").fill("Derby")
    press(page, "Send the answer")
    expect(page.get_by_role("alert")).to_contain_text("was not used. Approved by ada: “Leeds”")
    assert [asked.accept(words, by="ada").status for words in ("Leeds", "Derby")] == ["done", "overtaken"]
    with pytest.raises(WrongState, match="Approved by ada"):
        asked.reject("No", by="bob")

    # Here the other decision lands after the console has found the item waiting.
    def after_a_rival(*arguments, **named):
        monkeypatch.setattr(reviews, "decide", decide)
        work.reject("Wrong shop", by="ada")
        decide(*arguments, **named)

    decide = reviews.decide
    monkeypatch.setattr(reviews, "decide", after_a_rival)
    visit(work)
    page.get_by_label("Reason").fill("Too dark")
    press(page, "Reject")
    expect(page.get_by_role("alert")).to_contain_text("was not used. Rejected by ada: “Wrong shop”")


def test_a_double_click_pays_once_and_says_so(page, box, visit):
    visit(submission(box))
    expect(page.locator("main")).to_contain_text("Photograph the front of Harbour Bakery")
    expect(page.locator(".cost li")).to_have_text(["The worker's pay£6.50", "Fees£0.65", "Total£7.15"])
    # The first click's request, whose reply the browser throws away.
    form = page.evaluate("Object.fromEntries(new FormData(document.querySelector('main form')))")
    assert page.request.post(page.url, form=form | {"decision": "accept"}).ok
    press(page, "Accept and pay")
    expect(page.get_by_role("status")).to_contain_text("Accepted by a-finance. It is paid.")
    assert (page.get_by_role("alert").count(), box.charged_pence) == (0, 715)


def test_a_marketplace_that_refuses_or_is_down_is_not_called_a_success(page, box, visit):
    refused, down = "refused this, so it is back in the queue", "has not confirmed this yet"
    cases = [
        ("accept", 422, "Accept and pay", refused),
        ("accept", 503, "Accept and pay", down),
        ("reject", 422, "Reject", refused),
        ("reject", 503, "Reject", down),
        ("request_fix", 422, "Send back for a fix", "was not sent back"),
        ("request_fix", 503, "Send back for a fix", down),
        ("create", 422, "Approve £13.20", "it was not published, and ended declined"),
        ("create", 503, "Approve £13.20", down),
    ]
    for number, (operation, status, button, told) in enumerate(cases):
        box.faults.clear()
        visit(held(box) if operation == "create" else submission(box, goal=f"Check shop {number}"))
        box.faults.fail(operation, times=50, status=status)
        page.get_by_label("Reason").fill("See the sign")
        press(page, button)
        expect(page.locator(".note").first).to_contain_text(told)
        assert page.locator(".note.good").count() == 0
        box.faults.clear()
        box.client.sweep()


def test_work_that_arrived_after_the_page_was_opened_is_not_decided(page, console, box, visit):
    item = submission(box)
    page.goto(f"{console}/review")
    item.send_back("Add the hours")
    box.submit(item.task_id, text="Closed on Sundays.", worker=item.worker)
    box.client.receive_webhook("sandbox", *box.webhooks()[-1])
    box.client.sweep()
    page.get_by_role("checkbox").check()
    page.get_by_label("Reason").fill("No hours")
    press(page, "Reject ticked")
    expect(page.get_by_role("alert")).to_contain_text("new work arrived")
    expect(page.get_by_role("checkbox")).not_to_be_checked()

    fixed = waiting(box, item.task_id)
    visit(fixed)
    # What the answer page does with a late answer, which no sweep has checked yet.
    with box.client._ctx.store.write() as conn:
        submissions.update(conn, item.task_id, item.submission_id, judgement=None)
    page.get_by_label("Reason").fill("No answer")
    press(page, "Reject")
    expect(page.get_by_role("alert")).to_contain_text("was not used. New work arrived")
    with pytest.raises(WrongState, match="new work arrived"):
        fixed.reject("No answer")
    assert box.client.dossier(item.task_id).submissions[0].decision is None


def test_an_edit_is_kept_and_redaction_asks_before_it_changes_anything(page, console, box, visit):
    task, work = question(box, "Send the pack"), submission(box)
    visit(task)
    page.get_by_label("Action to approve").fill("Send the pack. Board pass: FY27-Q1")
    press(page, "Approve this action")
    expect(page.get_by_role("alert")).to_contain_text("redaction would change")
    shown = page.locator("form blockquote").inner_text()
    assert "FY27" not in shown
    assert box.client.get(task.id).outcome is None
    press(page, "Approve this action")
    assert box.client.get(task.id).outcome.submissions[0].values["action"] == shown
    page.goto(f"{console}/tasks/{task.id}")
    expect(page.locator("section", has_text="The action, as edited")).to_contain_text(shown)

    page.goto(f"{console}/review")
    page.get_by_role("checkbox").check()
    page.get_by_label("Reason").fill("Wrong shop.\nCall 07700 900123")
    press(page, "Reject ticked")
    shown = page.locator("form blockquote").inner_text()
    press(page, "Reject ticked")
    assert box.client.dossier(work.task_id).submissions[0].reason == shown
    assert "900123" not in shown
    assert "Redaction changed" in open_question(box).accept("Board pass: FY27-Q1").message


def test_a_question_needs_an_answer_and_its_task_shows_it(page, console, box, visit):
    asked = open_question(box)
    visit(asked)
    press(page, "Send the answer")
    expect(page.get_by_role("alert")).to_contain_text("needs an answer")
    page.get_by_label("Answer").fill("Leeds")
    press(page, "Send the answer")
    page.goto(f"{console}/tasks/{asked.task_id}")
    expect(page.locator("section", has_text="Approved by a-finance")).to_contain_text("Leeds")
    assert not any(word in page.inner_text("main") for word in ("£0.00", "listing"))


def test_slots_are_priced_and_told_apart_and_the_task_says_how_each_ended(page, console, box, visit):
    box.client.finance.set_caps("default", approval_above_pence=1000)
    task = box.client.post(packet(checks=[], slots=2))
    visit(task)
    expect(page.locator(".cost li")).to_have_text(
        ["Pay for 2 slots at £6.50£13.00", "Fees£1.30", "Total£14.30"]
    )
    press(page, "Approve £14.30")
    expect(page.get_by_role("status")).to_contain_text("The listing is published")
    box.submit(task.id, text=NOTE, worker="ada")
    wronged = box.submit(task.id, text="It has shut.", worker="bob")
    box.client.receive_webhook("sandbox", *box.webhooks()[-1])
    box.client.sweep()
    page.goto(f"{console}/review")
    expect(page.locator(".queue li", has_text="from bob")).to_contain_text("It has shut.")

    for item in box.client.reviews():
        item.accept() if item.worker == "ada" else item.reject("It is open.")
    box.contest(wronged, worker_wins=True)
    box.client.receive_webhook("sandbox", *box.webhooks()[-1])
    box.client.sweep()
    page.goto(f"{console}/tasks/{task.id}")
    expect(page.get_by_text("overturned a rejection, so that work was paid")).to_be_visible()
    expect(page.get_by_role("heading", name="Accepted Verified")).to_be_visible()
    expect(page.get_by_role("heading", name="Overturned")).to_be_visible()
    page.goto(f"{console}/tasks?q={task.id}")
    expect(page.get_by_role("cell", name="Accepted Overturned")).to_be_visible()


def test_a_campaign_that_a_colleague_declined_is_not_called_approved(page, box, visit):
    box.client.finance.set_caps("default", approval_above_pence=1000)
    start(box.client, 2, budget_pence=2750)
    [item] = box.client.reviews()
    visit(item)
    assert item.reject("Too dear", by="ada").status == "done"
    with page.expect_navigation():
        page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("was not used. ada declined it. Too dear")
