"""The public API as a user's type checker sees it. mypy checks this file, and nothing runs it.

Each `type: ignore` marks a mistake that must be caught: mypy fails on an ignore that is not needed.
"""

from collections.abc import Iterator
from datetime import timedelta
from typing import assert_type

from handoff_sdk import (
    AsyncHandoffClient,
    AsyncReview,
    Handoff,
    HandoffClient,
    Outcome,
    PausedRun,
    Preview,
    Review,
    Spend,
    SweepReport,
    Task,
    errors,
)
from handoff_sdk.records import TaskList


def sync_client(packet: Handoff) -> None:
    with HandoffClient("research") as client:
        assert_type(client.preview(packet), Preview)
        task = assert_type(client.post(packet, idempotency_key="order-1"), Task)
        assert_type(task.quote.total_pence, int)
        assert_type(client.wait(task.id, timeout=timedelta(hours=1)), Outcome)
        assert_type(client.find("order-1"), Task | None)
        assert_type(client.tasks(status="accepted"), TaskList)
        assert_type(client.reviews(), list[Review])
        assert_type(client.sweep(), SweepReport)
        assert_type(client.finance.set_caps("research", monthly_cap_pence=20_000), Spend)
        assert_type(client.finance.export_csv("2026-03"), Iterator[str])

        client.tasks(status="done")  # type: ignore[arg-type]
        client.finance.set_caps("research", monthly_cap_pence=199.99)  # type: ignore[arg-type]
        client.reviews()[0].reject()  # type: ignore[call-arg]


async def async_client(packet: Handoff) -> None:
    async with AsyncHandoffClient() as client:
        task = assert_type(await client.post(packet), Task)
        assert_type(await client.wait(task.id), Outcome)
        assert_type(await client.reviews(), list[AsyncReview])
        assert_type(await client.finance.overall(), Spend)

        await client.post(packet, idempotency="order-1")  # type: ignore[call-arg]
        client.cancel(task.id)  # type: ignore[unused-coroutine]


def decorators_keep_their_functions_types(client: HandoffClient) -> None:
    @client.on_outcome(key="research")
    def handle(outcome: Outcome) -> int:
        return 1

    @client.on_resume("graph")
    def resume(run: PausedRun) -> str:
        return run.id

    def takes_a_task(task: Task) -> None: ...

    assert_type(handle(client.wait("id")), int)
    resume("id")  # type: ignore[arg-type]
    client.on_outcome(takes_a_task)  # type: ignore[type-var]


def figures_of_errors(client: HandoffClient, packet: Handoff) -> None:
    try:
        client.wait(client.post(packet).id)
    except errors.SpendRefused as refusal:
        assert_type(refusal.remaining_pence, int)
        assert_type(refusal.cap_pence, int | None)
        print(refusal.remaning_pence)  # type: ignore[attr-defined]
    except errors.IdempotencyConflict as conflict:
        assert_type(conflict.fields, list[str])
    except errors.WaitTimeout as timeout:
        assert_type(timeout.task_id, str)
    except errors.HandoffError as error:
        assert_type(error.code, str)
        print(error.remaining_pence)  # type: ignore[attr-defined]
