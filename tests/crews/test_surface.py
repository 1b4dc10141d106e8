"""CrewAI's names are pinned apart from the rest, since only this environment can import them."""

from handoff_sdk.integrations import crewai
from tests.release import python_api, snapshot


def test_every_released_promise_is_kept():
    current = {}
    for name in crewai.__all__:
        current |= python_api.describe(f"{crewai.__name__}.{name}", getattr(crewai, name))
    assert snapshot.broken(snapshot.load(snapshot.FILE.with_name("surface_crewai.txt")), current) == []
