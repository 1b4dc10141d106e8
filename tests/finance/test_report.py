"""The month's report, against the sandbox's own books and against the passing of time."""

import json
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from handoff_sdk.cli import main
from handoff_sdk.errors import InvalidInput, SpendRefused
from handoff_sdk.store import ledger
from tests.support import NOTE, START, packet


def post(box, name, client=None, **changes):
    return (client or box.client).post(packet(**changes), idempotency_key=name).id


def move_to(box, *moment):
    box.advance(datetime(*moment, tzinfo=UTC) - box.clock())
    box.client.sweep()


def rejected(box, task_id):
    submission = box.submit(task_id, text="no")
    box.advance(timedelta(hours=1))
    box.client.sweep()
    return submission


def add_real_entry(box, task_id):
    with box.client._ctx.store.write() as conn:
        entry = replace(ledger.of_task(conn, task_id)[0], simulated=False, held_pence=99, at=box.clock())
        ledger.append(conn, entry, ledger.total(conn, entry.book))


@pytest.fixture
def busy(box, photo):
    """One task each: verified, lost in dispute, in dispute, open and refused."""
    box.client.finance.set_caps("ops", per_task_cap_pence=1000, monthly_cap_pence=5000)
    box.submit(post(box, "good", labels={"team": "a"}), text=NOTE, files=[photo])
    box.contest(rejected(box, post(box, "lost", labels={"team": "b"})), worker_wins=True)
    rejected(box, post(box, "disputed", reason="login_wall"))
    post(box, "open", box.client_for("ops"), payout_pence=500, labels={"team": "a"})
    with pytest.raises(SpendRefused):
        post(box, "dear", box.client_for("ops"), payout_pence=1000)
    return box


def test_the_figures_are_the_marketplaces(busy):
    report = busy.client.finance.report()
    assert (report.month, report.simulated, report.closed, report.tasks) == ("2026-03", True, False, 4)
    assert report.paid_pence == busy.charged_pence == 1430
    assert (report.fee_pence, report.tax_pence) == (130, 0)
    assert (report.held_pence, report.disputed_pence, report.unverified_pence) == (1265, 715, 715)
    assert (report.cap_pence, report.remaining_pence) == (25000, 25000 - 1430 - 1265)
    assert [(u.paid_pence, u.lost_dispute) for u in report.unverified] == [(715, True)]
    assert [(r.key, r.code, r.count, r.asked_pence) for r in report.refused] == [
        ("ops", "per_task_cap", 1, 1100)
    ]
    for line, spend in zip(report.by_key, busy.client.finance.spend_by_key(), strict=True):
        assert (line.key, line.paid_pence, line.held_pence, line.remaining_pence) == (
            (spend.key, spend.settled_pence, spend.reserved_pence, spend.remaining_pence)
        )


def test_every_breakdown_sums_to_the_total(busy):
    report = busy.client.finance.report()
    (team,) = report.by_label
    assert [(line.name, line.used_pence) for line in team.values] == [("a", 1265), ("b", 715)]
    assert [line.name for line in report.by_reason] == ["checkpoint_stall", "login_wall"]
    for lines in (report.by_key, report.by_marketplace, report.by_reason, [*team.values, team.unlabelled]):
        for figure in type(team.unlabelled).model_fields:
            assert sum(getattr(line, figure) for line in lines) == getattr(report, figure)


def test_one_key_sees_only_its_own(busy):
    report = busy.client.finance.report(key="ops")
    assert (report.held_pence, report.paid_pence, report.cap_pence, report.unverified) == (550, 0, 5000, [])
    assert busy.client.finance.report(key="default").refused == []


def test_work_that_paid_itself_is_unverified(box):
    box.submit(post(box, "unread", checks=[]), text=NOTE)
    move_to(box, 2026, 3, 25)
    assert [(u.paid_pence, u.lost_dispute) for u in box.client.finance.report().unverified] == [(715, False)]


def test_the_series_and_the_projection(box):
    post(box, "one")
    box.advance(datetime(2026, 3, 16, 11, 30, tzinfo=UTC) - START)
    report = box.client.finance.report()
    # London's March is an hour short of 31 days, so this is its middle.
    assert report.projected_pence == 2 * 715
    assert [day.held_pence for day in report.days] == [0] * 9 + [715] * 7
    move_to(box, 2026, 4, 2)
    march = box.client.finance.report("2026-03")
    assert (len(march.days), march.days[-1].held_pence, march.projected_pence) == (31, 0, 0)
    assert box.client.finance.report("2026-05").days == []


@pytest.mark.parametrize("worker_wins", [True, False])
def test_a_closed_month_never_changes(box, worker_wins):
    finance = box.client.finance
    move_to(box, 2026, 3, 31, 12)
    task_id = post(box, "disputed")
    submission = rejected(box, task_id)
    post(box, "open")
    move_to(box, 2026, 4, 1, 9)
    before, rows = finance.report(as_of="2026-03-31"), "".join(finance.export_csv(as_of="2026-03-31"))
    assert (before.closed, before.held_pence, before.disputed_pence) == (True, 1430, 715)
    assert (before.month, before.cap_pence, before.projected_pence) == ("2026-03", 20000, 1430)

    box.contest(submission, worker_wins=worker_wins)
    finance.set_caps("default", monthly_cap_pence=100, time_zone="Asia/Tokyo")
    finance.set_caps("newcomer", per_task_cap_pence=1, monthly_cap_pence=1)
    finance.set_overall_cap(50)
    move_to(box, 2026, 4, 20)
    finance.adjust(task_id, 25, why="Card charge")
    add_real_entry(box, task_id)
    assert finance.report(as_of=date(2026, 3, 31)) == before
    assert "".join(finance.export_csv(as_of="2026-03-31")) == rows
    now = finance.report("2026-03")
    assert (now.held_pence, now.disputed_pence, now.paid_pence) == (0, 0, 715 * worker_wins + 25)


def test_a_date_ends_in_each_keys_own_zone(box):
    finance = box.client.finance
    finance.set_caps("tokyo", per_task_cap_pence=1000, monthly_cap_pence=5000, time_zone="Asia/Tokyo")
    move_to(box, 2026, 3, 10, 16)
    post(box, "london")
    post(box, "tokyo", box.client_for("tokyo"))
    with pytest.raises(SpendRefused):
        post(box, "dear", box.client_for("tokyo"), payout_pence=1000)
    move_to(box, 2026, 3, 11, 1)
    report = finance.report(as_of="2026-03-10")
    assert {line.key: line.held_pence for line in report.by_key} == {"default": 715, "tokyo": 0}
    assert report.refused == []
    assert finance.report(as_of="2026-03-10T16:00Z").held_pence == 1430


@pytest.mark.parametrize(
    ("as_of", "cause"),
    [
        ("2026-03-10", "future"),
        ("2026-03-10T09:01Z", "future"),
        ("2026-03-09 12:00", "any time zone"),
        ("03/04/2026", "not a date"),
        ("2026-02-30", "not a date"),
        ("9999-12-31", "not a date"),
        ("", "not a date"),
    ],
)
def test_a_moment_that_is_not_fixed_is_refused(box, as_of, cause):
    for method in (box.client.finance.report, box.client.finance.export_csv):
        with pytest.raises(InvalidInput, match=cause):
            method(as_of=as_of)


def test_the_books_never_mix(box, capsys):
    add_real_entry(box, post(box, "one"))
    assert main(["report"]) == 0
    page = capsys.readouterr().out
    assert "Simulated spend in 2026-03" in page
    assert "The real book also has entries" in page
    assert main(["report", "--real", "--json"]) == 0
    real = json.loads(capsys.readouterr().out)
    assert (real["held_pence"], real["cap_pence"], real["other_book_has_entries"]) == (99, None, True)
    assert box.client.finance.report().held_pence == 715
    assert main(["report", "--csv"]) == 0
    assert "The real book also has entries" in capsys.readouterr().err


def test_the_page_shows_every_section(busy, capsys):
    assert main(["report"]) == 0
    page = capsys.readouterr().out
    for words in ("£14.30, of which fees £1.30", "By label team", "lost dispute", "per_task_cap"):
        assert words in page
