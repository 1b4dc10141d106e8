import pytest
from sqlalchemy import event

from handoff_sdk.errors import NotFound
from tests.support import NOTE, packet


def test_a_dossier_shows_work_before_and_after_its_decision(box, photo):
    task = box.client.post(packet(on_fail="review"))
    box.submit(task.id, text="Shut", files=[photo])
    box.client.sweep()
    dossier = box.client.dossier(task.id)
    [work] = dossier.submissions
    assert (dossier.task.outcome, work.decision, work.awaits_person) == (None, None, True)
    assert [check.verdict for check in work.checks] == ["pass", "fail"]
    assert box.client.evidence(work.files[0].sha256) == photo.read_bytes()
    assert (dossier.held_pence, dossier.paid_pence) == (715, 0)

    box.client.reviews()[0].accept(by="reviewer")
    dossier = box.client.dossier(task.id)
    assert (dossier.submissions[0].reviewer, dossier.submissions[0].verified) == ("reviewer", True)
    assert [entry.kind for entry in dossier.ledger] == ["reserve", "settle"]
    assert [event.kind for event in dossier.timeline[-2:]] == ["ended", "settled"]
    with pytest.raises(NotFound):
        box.client.dossier("ho_absent")


@pytest.mark.sqlite
def test_unfinished_tasks_are_listed_without_reading_history(box, photo):
    done, running = (box.client.post(packet(), idempotency_key=name) for name in "ab")
    box.submit(done.id, text=NOTE, files=[photo])
    box.client.sweep()
    assert [task.id for task in box.client.tasks(status="accepted")] == [done.id]

    sent = []
    with box.client._ctx.store.read() as conn:
        event.listen(conn.engine, "before_cursor_execute", lambda *call: sent.append(call[2:4]))
        assert [task.id for task in box.client.tasks(status="open")] == [running.id]
        plan = str(conn.exec_driver_sql("EXPLAIN QUERY PLAN " + sent[0][0], sent[0][1]).all())
    assert "handoff_tasks_due" in plan
    assert "SCAN" not in plan
