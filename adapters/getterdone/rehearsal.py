"""A whole task in GetterDone's sandbox, where a simulated worker does it. A live agent only reads."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from handoff_sdk.core.marketplace import Listing, RehearsalStep, Submission
from handoff_sdk.errors import MarketplaceRefused, MarketplaceUnavailable

if TYPE_CHECKING:
    from handoff_sdk.adapters.getterdone.adapter import GetterDone

#: The simulated worker takes about 90 seconds.
_POLLS, _POLL_SECONDS = 12, 15
_MAX_FILE_BYTES = 25 * 1024 * 1024


def rehearse(
    market: "GetterDone", sleep: Callable[[float], None], listing: Listing, step: RehearsalStep
) -> None:
    with step("Check the account"):
        market.diagnose()
    with step("List the tasks"):
        market.listings()
    with step("Read the inbox"):
        market.events_after(None)
    if not market.terms.simulated:
        raise MarketplaceRefused(
            "Nothing was posted, because only GetterDone's sandbox is free. "
            "To rehearse a whole task, use a sandbox agent's key with `sandbox = true`.",
            code="sandbox_mismatch",
        )
    task = None
    with step("Post a sandbox task"):
        # `create` posts nothing unless the account itself says that it is in the sandbox.
        task = market.create(listing)
    if task is None:
        return
    try:
        if not task.startswith("sbx_"):
            raise MarketplaceRefused(
                f"Task {task} has no sandbox id, so it was not paid. Check on GetterDone that it is "
                f"cancelled.",
                code="sandbox_unconfirmed",
            )
        _follow(market, sleep, task, step)
    finally:
        with step("Cancel the task, if it is still open"):
            market.stop(task)


def _follow(market: "GetterDone", sleep: Callable[[float], None], task: str, step: RehearsalStep) -> None:
    work = None
    with step("Wait for the simulated worker"):
        work = _wait(market, sleep, task)
    if work is None:
        return
    with step("Read the proof"):
        if work.unreadable:
            raise MarketplaceRefused(work.unreadable)
        for file in work.files[:1]:
            market.download(file, max_bytes=_MAX_FILE_BYTES)
    with step("Accept the work"):
        market.accept(task, work.id)
        market.read(task)


def _wait(market: "GetterDone", sleep: Callable[[float], None], task: str) -> Submission:
    for _ in range(_POLLS):
        for work in market.read(task).submissions:
            if work.ready:
                return work
        sleep(_POLL_SECONDS)
    raise MarketplaceUnavailable(
        f"No proof came in {_POLLS * _POLL_SECONDS} seconds. Remove `sandbox_scenario`, if it is set."
    )
