from dataclasses import replace

import pytest

from handoff_sdk import HandoffClient
from handoff_sdk.adapters.sandbox import SandboxAdapter
from handoff_sdk.errors import MarketplaceRefused
from tests.browser import browser, page  # noqa: F401

CODE = "C0DE1234"


class AnswerlessMarket:
    """The sandbox, but with places that are taken first and submissions that hold no work."""

    def __init__(self, box):
        self._box = box
        self._sandbox = SandboxAdapter(box.client.settings.account("sandbox", clock=box.clock, sleep=None))
        self._sessions = {}
        self.places = {("s1", "w1"), ("s2", "w2")}
        self.lookups = 0
        self.failure = None

    def __getattr__(self, name):
        return getattr(self._sandbox, name)

    def completion_code(self, listing_id, submission_id, worker_id):
        self.lookups += 1
        if self.failure:
            raise self.failure
        if (submission_id, worker_id) not in self.places:
            raise MarketplaceRefused("No such place.")
        return CODE

    def finish(self, task_id, session):
        self._sessions[self._box.submit(task_id, text="Not the answer.")] = session

    def read(self, listing_id):
        state = self._sandbox.read(listing_id)
        renamed = tuple(replace(sent, id=self._sessions[sent.id]) for sent in state.submissions)
        return replace(state, submissions=renamed)

    def request_fix(self, listing_id, submission_id, reason, due_at):
        """Only a message: the submission itself stays as it was."""

    def accept(self, listing_id, submission_id):
        own_ids = {session: own for own, session in self._sessions.items()}
        self._sandbox.accept(listing_id, own_ids[submission_id])


@pytest.fixture
def market(box):
    market = AnswerlessMarket(box)
    yield market
    market.close()


@pytest.fixture
def client(box, market):
    with HandoffClient(marketplaces={"sandbox": market}, clock=box.clock) as client:
        yield client


def link(task, worker="w1", session="s1"):
    return f"/answer/{task.id}?worker={worker}&session={session}"
