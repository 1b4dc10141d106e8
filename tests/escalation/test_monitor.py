import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from handoff_sdk.cli import main
from handoff_sdk.errors import InvalidInput, StoreError
from handoff_sdk.escalation import AgentSuspended, ErrorRateMonitor
from tests.alerts.conftest import hooks  # noqa: F401

EXAMPLE = Path(__file__).parents[2] / "docs/examples/cron_agent.py"

named_or_not = pytest.mark.parametrize(
    ("agent", "service"), [(None, "embedded"), ("sync", "embedded"), ("sync", "gateway")]
)


@named_or_not
def test_a_full_window_fires_once_in_each_cooldown_of_each_kind(client, agent):
    now = [0]
    with ErrorRateMonitor(window=6, clock=lambda: now[0], agent=agent) as monitor:
        for _ in range(3):
            monitor.record_success()
        first, second, third, fourth = (monitor.record_error() for _ in range(4))
        assert (first, second, fourth) == (None, None, None)
        assert (third.error_rate, third.error_count, third.window_size, third.threshold) == (0.5, 3, 6, 0.5)
        answers = [monitor.record_answer(each) for each in ("", None, 0, " \n", [], None)]
        assert [each and each.kind for each in answers] == [None] * 5 + ["empty_answers"]
        now[0] = 300
        assert monitor.record_error().error_count == 5
        assert not monitor.suspended


@named_or_not
@pytest.mark.parametrize(("action", "events"), [("pause", 0), ("escalate", 1)])
def test_an_agent_is_suspended_whatever_its_subscribers_do(box, client, service, agent, action, events):
    heard = []
    with ErrorRateMonitor(window=2, cooldown_seconds=0, agent=agent, action=action) as monitor:
        monitor.subscribe(lambda anomaly: 1 / 0)
        monitor.subscribe(heard.append)
        assert [bool(monitor.record_error()) for _ in range(3)] == [False, True, True]
        assert len(heard) == events
        with pytest.raises(AgentSuspended, match="2 of the last 2"):
            monitor.guard()
        if service == "gateway":
            assert box.client.resume_agent("sync@default")
        else:
            monitor.resume()
        monitor.guard()
        assert [bool(monitor.record_error()) for _ in range(2)] == [False, True]
        assert len(heard) == 2 * events


def test_monitors_that_race_lose_no_result_and_page_once(hooks, box, client):  # noqa: F811
    (hook,) = hooks(1)

    def fail_five_times(_):
        with ErrorRateMonitor(window=17, cooldown_seconds=0, agent="sync", action="escalate") as monitor:
            return sum(monitor.record_error() is not None for _ in range(5))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(fail_five_times, range(4))) == 4
    box.client.sweep()
    assert len(hook.heard) == 1


@pytest.mark.sqlite
def test_a_broken_store_fails_the_guard_but_not_the_recording(tmp_path):
    (tmp_path / "home").write_text("not a folder")
    with ErrorRateMonitor(window=1, agent="sync", action="escalate") as monitor:
        assert monitor.record_error() is None
        with pytest.raises(StoreError):
            monitor.guard()


@pytest.mark.parametrize("options", [{"threshold": 50}, {"window": 0}, {"action": "page"}, {"agent": "a b"}])
def test_bad_options_are_refused(options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        ErrorRateMonitor(**options)


@pytest.mark.slow
def test_a_cron_agent_pages_once_and_works_again_after_resume(hooks, capsys):  # noqa: F811
    (hook,) = hooks(1)
    prices = Path("prices.txt")

    def run():
        done = subprocess.run([sys.executable, EXAMPLE], capture_output=True, text=True, check=False)
        return done.returncode, done.stdout.strip()

    with ErrorRateMonitor(window=4, agent="price-sync") as earlier_runs:
        earlier_runs.record_success()
        earlier_runs.record_success()
    assert [run(), run()] == [(1, ""), (1, "")]
    prices.write_text("tea 120")
    assert run() == (3, "")
    (page,) = hook.heard
    assert "`handoff resume price-sync`" in page["message"]

    assert main(["resume", "--json"]) == 0
    assert [each["agent"] for each in json.loads(capsys.readouterr().out)] == ["price-sync"]
    assert main(["resume", "price-snyc"]) == 2
    assert main(["resume", "price-sync"]) == 0
    assert run() == (0, "tea 120")
    assert len(hook.heard) == 1


def test_a_cooldown_begun_by_a_fast_clock_is_not_waited_for():
    times = iter([200_000, 0, 1])
    monitor = ErrorRateMonitor(window=1, clock=lambda: next(times))
    assert [monitor.record_error() is not None for _ in range(3)] == [True, True, False]
