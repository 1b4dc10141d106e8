"""Nothing that was released has gone. After adding something, run `python -m tests.release pin`."""

import pytest

from tests.release import commands, python_api, snapshot, surface

pytestmark = pytest.mark.sqlite


@pytest.mark.filterwarnings("ignore:The opentelemetry:DeprecationWarning")
def test_every_released_promise_is_kept(tmp_path):
    assert snapshot.broken(snapshot.load(), surface.read(tmp_path)) == []


def test_every_pinned_command_has_its_json_pinned():
    pinned = snapshot.load()
    names = {
        subject.removeprefix("command handoff ")
        for subject in pinned
        if subject.startswith("command handoff ")
    }
    groups = {name.rpartition(" ")[0] for name in names}
    # `mcp` speaks its own protocol.
    assert {name for name in names - groups if f"json {name}" not in pinned} == {"mcp"}


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda packet, key=None, *, why="", by=None: None, []),
        (lambda packet=None, key=None, why="": None, []),
        (lambda packet, key=None: None, ["lost why="]),
        (lambda packet, key, *, why="": None, ["now needs key"]),
        (lambda packet, key=None, *, why="", by: None, ["now needs by"]),
        (lambda packet, *, key=None, why="": None, ["lost 1:key"]),
        (lambda packet, /, key=None, *, why="": None, ["lost packet="]),
        (lambda packet, why="", key=None: None, ["lost 1:key"]),
        ("no longer a function", ["is gone"]),
    ],
)
def test_a_signature_may_grow_but_not_shrink(changed, breaks):
    released = python_api.describe("post", lambda packet, key=None, *, why="": None)
    assert snapshot.broken(released, python_api.describe("post", changed)) == [f"post() {b}" for b in breaks]


def test_taking_a_method_or_a_flag_from_the_real_code_is_caught(monkeypatch):
    before = python_api.describe("Finance", python_api.Finance) | commands.flags()
    monkeypatch.delattr(python_api.Finance, "freeze")
    monkeypatch.setattr(commands, "add_shared_options", lambda root: None)
    found = snapshot.broken(before, python_api.describe("Finance", python_api.Finance) | commands.flags())
    assert {"Finance.freeze() is gone", "command handoff post lost --json"} <= set(found)
