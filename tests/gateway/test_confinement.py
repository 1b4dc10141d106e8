"""What an agent with a token is told when it goes too far, and what it cannot disturb."""

import asyncio
import json
from datetime import timedelta

import pytest

from handoff_sdk import AsyncHandoffClient, HandoffClient, errors
from handoff_sdk.cli import main
from handoff_sdk.escalation import ErrorRateMonitor
from handoff_sdk.testing import Sandbox
from tests.support import NOTE, packet

with_a_token = pytest.mark.parametrize("service", ["gateway"])


@pytest.fixture
def run(capsys):
    def run(line):
        status = main([*line.split(), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


@with_a_token
def test_the_agents_commands_work(box, client, run, photo):
    assert [run(line)[0] for line in ("init", "preview packet.toml")] == [0, 0]
    first, second = (run(f"post packet.toml --idempotency-key {name}")[1]["id"] for name in "ab")
    box.submit(first, text=NOTE, files=[photo])
    box.client.sweep()
    assert run("sweep")[0] == 0
    assert run(f"cancel {second}")[1]["status"] == "cancelled"
    assert run(f"status {first}")[1]["outcome"]["verified"]
    assert {task["id"] for task in run("status")[1]} == {first, second}


@with_a_token
def test_the_other_commands_say_that_a_token_cannot(client, run):
    run("init")
    for line in (
        "caps set default --monthly £9999",
        "check packet.toml",
        "console --port 0",
        "console user list",
        "doctor",
        "report",
        "resolve ho_1 --not-posted",
        "resume sync",
        "review list",
        "sandbox advance 1h",
        "sandbox list",
        "serve --port 0",
        "store copy postgresql:///unused",
        "token list",
        "caps unfreeze default",
        "verify",
        "webhook register",
    ):
        status, reply = run(line)
        assert (line, status, reply["error"]["code"]) == (line, 1, "forbidden")
        assert "token" in reply["error"]["message"]


@with_a_token
def test_the_async_client_refuses_as_the_sync_one_does(client):
    async def refusals():
        async with AsyncHandoffClient() as agent:
            calls = [agent.finance.unfreeze("default"), agent.finance.verify(), agent.finance.report()]
            calls += [agent.tokens.create("default", name="more"), agent.users.all(), agent.reviews()]
            return await asyncio.gather(*calls, return_exceptions=True)

    assert {type(each) for each in asyncio.run(refusals())} == {errors.Forbidden}


def test_a_token_cannot_take_an_outcome_from_the_servers_handlers(box, gateway):
    token, heard = gateway.token(), []
    agent = gateway.client(token=token)
    agent.on_outcome(lambda _: heard.append("agent"))
    box.client.on_outcome(lambda _: heard.append("server"))
    task = box.client.cancel(box.client.post(packet()).id)
    agent.sweep()
    assert gateway.http(token).post(f"/v1/deliveries/outcome.{task.id}/claim", json={}).status_code == 404
    box.client.sweep()
    assert heard == ["server"]


@pytest.mark.parametrize(("failing", "status"), [("agent", 200), ("server", 503)])
def test_an_agents_handlers_neither_fail_nor_pass_the_servers_health_check(box, gateway, failing, status):
    clients = {"server": box.client, "agent": gateway.client("sales")}
    for name, client in clients.items():
        client.on_outcome(lambda _, name=name: 1 / (name != failing))
        client.on_resume("agent")(lambda _, name=name: 1 / (name != failing))

    def end_a_task(client):
        task = client.cancel(client.post(packet()).id)
        client.pause("agent", "run", {"call": task.id})
        client.sweep()

    end_a_task(clients[failing])
    box.advance(timedelta(hours=1))
    if failing == "server":
        end_a_task(clients["agent"])
    box.client.sweep()
    assert gateway.http().get("/healthz").status_code == status


@with_a_token
def test_a_token_in_the_environment_stops_a_stray_store_but_not_a_sandbox(client, run, tmp_path, monkeypatch):
    with Sandbox(tmp_path / "own") as sandbox:
        sandbox.client.post(packet())
    assert (run("demo")[0], client.tasks()) == (0, [])
    with monkeypatch.context() as patch:
        patch.delenv("HANDOFF_URL")
        for stray in (HandoffClient, lambda: ErrorRateMonitor(agent="sync")):
            with pytest.raises(errors.InvalidSettings, match="no gateway"):
                stray()


def test_a_monitor_takes_a_token_as_the_client_does(box, gateway):
    token = gateway.token()
    with pytest.raises(errors.InvalidSettings, match="no gateway"):
        ErrorRateMonitor(agent="sync", token=token.token)
    with ErrorRateMonitor(
        window=1, agent="sync", action="pause", url=gateway.url, token=token.token
    ) as monitor:
        monitor.record_error()
        assert [each.agent for each in box.client.suspended_agents()] == ["sync@default"]
        assert gateway.client(token=token).send_alerts() == []
        box.client.tokens.revoke(token.id)
        # Raising here would hide the error that the agent is handling.
        assert monitor.record_error() is None
        with pytest.raises(errors.InvalidToken):
            monitor.guard()
