import asyncio
import inspect
import json
from typing import get_type_hints

import pytest

from handoff_sdk.errors import InvalidInput
from handoff_sdk.escalation import AgentSuspended, Budget, ErrorRateMonitor, ToolWatch, Tripwire


@pytest.fixture(params=["plain", "async"])
def wrap(request):
    """Gives a watched search, and the queries that really ran."""

    def build(watch):
        ran = []

        def search(query: str, page: int = 1) -> str:
            ran.append(query)
            if query.startswith("bad"):
                raise TimeoutError
            return query

        async def search_async(query: str, page: int = 1) -> str:
            return search(query, page)

        if request.param == "plain":
            return watch.wrap(search), ran
        watched = watch.wrap(search_async)
        return lambda *args, **kwargs: asyncio.run(watched(*args, **kwargs)), ran

    return build


def test_a_repeat_is_held_back_however_its_arguments_are_passed(wrap):
    search, ran = wrap(ToolWatch(Tripwire(Budget(40, 600))))
    assert [search("hours"), search(query="hours")] == ["hours", "hours"]
    notice = search("hours", 1)
    assert (json.loads(notice)["reason"], len(ran)) == ("repeated_action", 2)
    assert "hours" not in notice


def test_checkpoints_put_off_a_stall(wrap):
    wire = Tripwire(Budget(40, 600, stall_steps=3))
    search, ran = wrap(ToolWatch(wire, is_checkpoint=lambda tool, result: result == "b"))
    told = [search(query) for query in "abcde"]
    assert (ran, json.loads(told[-1])["reason"]) == (list("abcd"), "checkpoint_stall")


def test_errors_suspend_the_agent_and_then_nothing_runs(wrap):
    search, ran = wrap(ToolWatch(monitor=ErrorRateMonitor(window=2, action="pause")))
    search("good")
    with pytest.raises(TimeoutError):
        search("bad")
    with pytest.raises(AgentSuspended, match="1 of the last 2"):
        search("more")
    assert ran == ["good", "bad"]


def test_a_wrapped_tool_looks_the_same_to_a_framework():
    async def search(query: "str", *, page: int = 1) -> str:
        """Search."""
        return query

    watched = ToolWatch().wrap(search)
    for read in (inspect.signature, inspect.getdoc, inspect.iscoroutinefunction, get_type_hints):
        assert read(watched) == read(search)
    assert watched.__name__ == "search"


def test_what_cannot_be_watched_is_refused():
    def pages():
        yield 1

    with pytest.raises(InvalidInput, match="generator"):
        ToolWatch().wrap(pages)
    with pytest.raises(InvalidInput, match="must be a Tripwire"):
        ToolWatch(Budget(40, 600))
