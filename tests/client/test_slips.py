"""The slips of a first day get an error that names the cause."""

import pytest

from handoff_sdk import checks
from handoff_sdk.errors import InvalidInput
from tests.support import NOTE, packet


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda box: checks.Choice(["open", "closed"]), "Choice: takes its arguments by name: options="),
        (lambda box: box.client.post(packet(checks=[checks.Photos])), "holds the class Photos"),
        (lambda box: box.client.wait(box.client.post(packet())), "`task.id`, not by a Task"),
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


def test_one_path_is_one_file(box, photo):
    task = box.client.post(packet())
    box.submit(task.id, text=NOTE, files=str(photo))
    assert box.client.wait(task.id).verified
