import threading

import pytest

from handoff_sdk.sweeper import scheduler


@pytest.fixture
def gate(monkeypatch):
    """Whatever waits on it is stuck until the test ends, and soon loses its slot."""
    monkeypatch.setattr(scheduler, "SLOT_SECONDS", 0.05)
    event = threading.Event()
    yield event
    event.set()
    for thread in threading.enumerate():
        if thread.name in ("handoff-sweep", "handoff-check"):
            thread.join(10)
