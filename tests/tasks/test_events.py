"""Events and pages of tasks miss nothing."""

from handoff_sdk.store import timeline
from tests.support import START, packet


def test_a_lost_dispute_is_an_event_after_the_outcome(box, client):
    heard = []
    client.on_event(heard.append)
    task = client.post(packet())
    submission = box.submit(task.id, text="no")
    assert client.wait(task.id, timeout=0).paid_pence == 0
    last = client.events()[-1]
    box.contest(submission, worker_wins=True)
    box.client.sweep()
    client.sweep()
    later = {event.kind: event.paid_pence for event in client.events(after=last.cursor)}
    assert (later["charged"], "overturned" in later) == (715, True)
    assert heard == client.events()


def test_an_event_handler_that_fails_misses_nothing(box, client):
    heard, failures = [], [RuntimeError()]

    @client.on_event
    def flaky(event):
        if event.kind == "listed" and failures:
            raise failures.pop()
        heard.append(event.kind)

    client.post(packet())
    assert client.sweep().problems
    assert client.sweep().problems == client.sweep().problems == []
    assert heard == ["held", "held", "listed"]


def test_an_entry_that_commits_late_is_not_skipped(cluster, box):
    task, store = box.client.post(packet()), box.client._ctx.store
    with store.write() as slow:
        timeline.add(slow, task.id, START, "slow", "It has the lower id.")
        with store.write() as quick:
            timeline.add(quick, task.id, START, "quick", "It commits first.")
        last = box.client.events()[-1]
    assert [last.kind, *(event.kind for event in box.client.events(after=last.cursor))] == ["quick", "slow"]


def test_tasks_are_paged_and_filtered_by_label(client):
    name = 'équipe "a".b'
    ids = {
        client.post(packet(labels={name: "xy"[n % 2]}), idempotency_key=str(n)).id: n % 2 for n in range(7)
    }
    pages = [client.tasks(labels={name: "x"}, limit=2)]
    pages.append(client.tasks(labels={name: "x"}, limit=2, after=pages[0].next_cursor))
    assert [task.id for page in pages for task in page] == sorted(each for each in ids if not ids[each])
    assert (pages[1].next_cursor, client.tasks(labels={name: "x", "other": "x"})) == (None, [])
