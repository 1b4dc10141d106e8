"""The slips of a first day get an error that names the cause."""

import pytest

from handoff_sdk import checks
from handoff_sdk.errors import InvalidInput
from tests.support import NOTE, packet


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda box: checks.Choice(["open", "closed"]), "Choice: takes its arguments by name: options="),
        (lambda box: box.submit("any", files=[("a.jpg", b"")]), "must be paths"),
        (
            lambda box: box.client.finance.set_many_caps({"a": {"monthly_pence": 1}}),
            "mean `monthly_cap_pence`",
        ),
        (
            lambda box: box.client.finance.set_caps("a", unset="monthly_cap_pence"),
            "monthly_cap_pence cannot be",
        ),
    ],
)
def test_the_cause_is_named(box, slip, cause):
    with pytest.raises(InvalidInput, match=cause):
        slip(box)


def test_an_agents_slips_are_named(client):
    task = client.post(packet())
    for slip, cause in [
        (lambda: client.post(packet(checks=[checks.Photos])), "holds the class Photos"),
        (lambda: client.wait(task), "`task.id`, not by a Task"),
        (lambda: client.tasks(labels={"order": 17}), "labels must map"),
        (lambda: client.tasks(labels={"order": "\ud800"}), "text"),
        (lambda: client.tasks(status="done"), "status"),
        (lambda: client.tasks(limit=0), "limit"),
        (lambda: client.events(after="yesterday"), "cursor"),
        (lambda: client.find(17), "idempotency key"),
        (lambda: client.pause("agent", "\ud800", {}), "text"),
        (lambda: client.pause("agent", 17, {}), "run.*id"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            slip()


def test_one_path_is_one_file(box, client, photo):
    task = client.post(packet())
    box.submit(task.id, text=NOTE, files=str(photo))
    assert client.wait(task.id).verified
