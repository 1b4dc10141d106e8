"""Work is not paid, or shown to a reviewer, worse for a fault of ours."""

from contextlib import suppress
from datetime import timedelta

from handoff_sdk import checks, errors
from handoff_sdk.tasks import submissions
from tests.adapters.busy_accounts import prolific_studies
from tests.alerts.conftest import hooks  # noqa: F401
from tests.alerts.test_health import healthz
from tests.support import packet


def test_late_failing_work_that_only_a_person_may_reject_waits_for_one(tmp_path, hooks):  # noqa: F811
    [hook] = hooks(1)
    with prolific_studies(tmp_path, 1, checks=[checks.Photos()]) as (fake, stage, [task]):
        fake.submit(stage, task.id, "No photo to give", [])
        for wait, status in [(timedelta(days=19, hours=1), "in_review"), (timedelta(hours=7), "accepted")]:
            stage.advance(wait)
            stage.client.sweep(workers=1)
            assert stage.client.get(task.id).status == status
    assert "failed its checks" in str(hook.heard[0])


def test_an_answer_that_could_not_be_checked_is_shown_to_the_reviewer(tmp_path, monkeypatch):
    with prolific_studies(tmp_path, 1) as (fake, stage, [task]):
        fake.submit(stage, task.id, "An honest answer", [])
        monkeypatch.setattr(submissions, "run_checks", None)
        for _ in range(4):
            stage.advance(timedelta(minutes=6))
            stage.client.sweep(workers=1)
        assert [review.text for review in stage.client.reviews()] == ["An honest answer"]


def test_an_agent_that_lacks_a_check_leaves_it_to_the_sweeper(box):
    box.client.custom_check("mine")(lambda _: False)
    box.client.sweep()
    agent = box.client_for("default")
    task = agent.post(packet(checks=[checks.Custom(name="mine")]))
    box.submit(task.id, text="rubbish")
    for _ in range(12):
        with suppress(errors.WaitTimeout):
            agent.wait(task.id, timeout=0)
        box.client.sweep(workers=1)
        box.advance(timedelta(seconds=30))
    assert agent.get(task.id).status == "rejected"


def test_health_fails_while_every_task_fails_and_recovers(box, monkeypatch):
    box.client.post(packet())

    def health_after(sweeps):
        for _ in range(sweeps):
            box.advance(timedelta(minutes=5))
            box.client.sweep(workers=1)
        return healthz(box.client)[0]

    with monkeypatch.context() as broken:
        broken.setattr(box._adapter, "read", None)
        assert [health_after(1), health_after(6)] == [200, 503]
    assert health_after(1) == 200
