"""An agent climbs from retrying to re-planning to a person, on the sandbox."""

from tempfile import TemporaryDirectory

from handoff_sdk import Handoff
from handoff_sdk.escalation import Attempt, Bounds, Ladder, TargetNotFound
from handoff_sdk.testing import Sandbox

packet = Handoff(
    goal="Confirm a bakery's opening hours",
    reason="hours not found",
    last_verified="directory entry parsed",
    tried=[],
    ask="Write down the opening hours on the door of Harbour Bakery, 3 Quay Street",
    accept_if="The hours for each day are in the note",
    deadline_hours=48,
    spend_cap_pence=1500,
    payout_pence=650,
)


def read_site(attempt: Attempt) -> str:
    raise TimeoutError("the site did not answer")


def search_directory(attempt: Attempt) -> str:
    raise TargetNotFound("the entry lists no hours")


with TemporaryDirectory() as home, Sandbox(home) as box:
    ladder = Ladder(box.client, Bounds(retry=2, backoff_seconds=0.01))
    climb = ladder.run(read_site, packet, need="presence", replan=search_directory)
    print(climb.status, climb.reason, climb.attempts, len(box.listings))  # handed_off target_not_found 4 1
