"""A workflow that waits for a person. It needs only `temporal server start-dev`, so it runs offline.

Run this file as the worker, then start the workflow:

    temporal workflow start --task-queue shops --type OpeningHours --input '"bakery"'

With `app = "temporal_workflow:app"` in handoff.toml, `handoff sweep` wakes it when the task ends.
"""

import asyncio
import os

from temporalio import workflow
from temporalio.client import Client
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from handoff_sdk import HandoffClient, checks
    from handoff_sdk.integrations.temporal import Handoffs, ask


@workflow.defn
class OpeningHours:
    @workflow.run
    async def run(self, shop: str) -> str:
        outcome = await ask("opening_hours", shop)
        if outcome["status"] != "accepted":
            return "unknown"
        return outcome["submissions"][-1]["untrusted"]["text"]


def opening_hours(shop):
    return {
        "goal": "Keep a directory's opening hours up to date",
        "reason": "The website lists no hours",
        "last_verified": "directory entry parsed",
        "tried": ["its website"],
        "ask": f"Write down the opening hours shown at the {shop} on Quay Street, Whitby",
        "accept_if": "The note gives the opening hours",
        "checks": [checks.Fields(fields={"hours": "opening_hours"})],
        "deadline_hours": 48,
        "payout_pence": 650,
        "spend_cap_pence": 1500,
    }


async def connect():
    return await Client.connect(os.environ.get("TEMPORAL_ADDRESS", "localhost:7233"))


def app(client):
    handoffs = Handoffs(client)
    handoffs.packet(opening_hours)
    handoffs.resume(connect)
    return handoffs


async def work(client):
    activities = app(client).activities
    await Worker(await connect(), task_queue="shops", workflows=[OpeningHours], activities=activities).run()


if __name__ == "__main__":
    with HandoffClient() as client:
        asyncio.run(work(client))
