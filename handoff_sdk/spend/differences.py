"""Where the ledger and a marketplace disagree about a task, and what to do. No I/O."""

from collections.abc import Iterator, Mapping

from handoff_sdk.core.marketplace import ListingState
from handoff_sdk.core.money import format_minor, format_pence
from handoff_sdk.core.pricing import to_pence
from handoff_sdk.core.reconciliation import Difference, DifferenceKind
from handoff_sdk.store.positions import Position

_SWEEP = "Run `handoff sweep`."


def of_task(
    task: Position, state: ListingState | None, strays: Mapping[str, ListingState]
) -> Iterator[Difference]:
    """`state` is of the task's own listing, if it has one. `strays` are others that bear its reference."""
    for listing_id, stray in strays.items():
        if task.followed or not stray.final:
            yield _stray(task, listing_id)
    # Sweeps book only the task's own listing, so a stray's charge can be booked once they have finished.
    billed = {} if task.followed else dict(strays)
    if state is not None and task.listing_id is not None:
        billed[task.listing_id] = state
    if (charged := sum(each.charged.total for each in billed.values())) != task.charged:
        yield _charge(task, charged, sorted(billed))
    if state is None:
        if task.status == "needs_attention" and not strays:
            message = f"Task {task.task_id} holds {format_pence(task.held_pence)}, but has no known listing."
            remedy = (
                f"Look for it there, then run `handoff resolve {task.task_id} --not-posted` or `--listing`."
            )
            yield _about(task, "missing_listing", message, remedy)
    elif state.final and task.held_pence > (unbooked := to_pence(max(0, charged - task.charged), task)):
        free = format_pence(task.held_pence - unbooked)
        yield _about(task, "stale_hold", f"Task {task.task_id} holds {free} that cannot be charged.", _SWEEP)
    elif not state.final and not task.followed:
        message = f"Task {task.task_id} holds nothing, but listing {task.listing_id} can still be charged."
        yield _about(task, "unheld", message, "Close it there, then run `handoff verify --remote` again.")


def missing(task: Position) -> Difference:
    message = f"Listing {task.listing_id} of task {task.task_id} is not there."
    remedy = (
        "Run `handoff doctor` to check that this is the account that posted it, then ask the marketplace."
    )
    return _about(task, "missing_listing", message, remedy)


def unknown(listing_id: str, state: ListingState | None, currency: str) -> Difference:
    message = f"Listing {listing_id} is not in the ledger."
    if state is not None:
        more = "" if state.final else ", and can be charged more"
        message += f" It has been charged {format_minor(state.charged.total, currency)}{more}."
    return Difference(
        kind="unknown_listing",
        task_id=None,
        listing_id=listing_id,
        message=message,
        remedy="No cap covers it, and nobody judges its work, so decide or close it there. Unless the "
        "store was restored from an older backup, find who else uses the account, and change the credential.",
        marketplace_amount=None if state is None else state.charged.total,
        currency=currency,
    )


def _stray(task: Position, listing_id: str) -> Difference:
    remedy = "Close it there. Once the task has ended, `handoff verify --remote` gives any correction."
    if task.listing_id is None and task.followed:
        remedy = f"Run `handoff resolve {task.task_id} --listing {listing_id}`."
    message = f"Listing {listing_id} was made for task {task.task_id}, but is not in the ledger."
    return _about(task, "unknown_listing", message, remedy).model_copy(update={"listing_id": listing_id})


def _charge(task: Position, charged: int, listing_ids: list[str]) -> Difference:
    gap = charged - task.charged
    pence = abs(to_pence(charged, task) - to_pence(task.charged, task))
    options = " --credit" * (gap < 0) + f" --native {abs(gap)}" * (task.currency != "GBP")
    adjust = f'Check the bill, then run `handoff adjust {task.task_id} {pence}p{options} --why "..."`.'
    theirs, ours = format_minor(charged, task.currency), format_minor(task.charged, task.currency)
    where = ", ".join(listing_ids) or "no listing"
    message = f"Task {task.task_id} was charged {theirs} ({where}), but the ledger has {ours}."
    difference = _about(task, "charge", message, _SWEEP if task.followed else adjust)
    return difference.model_copy(update={"marketplace_amount": charged})


def _about(task: Position, kind: DifferenceKind, message: str, remedy: str) -> Difference:
    return Difference(
        kind=kind,
        task_id=task.task_id,
        listing_id=task.listing_id,
        message=message,
        remedy=remedy,
        ledger_amount=task.charged,
        currency=task.currency,
    )
