"""Review: the queue, one item, and deciding."""

import json

from starlette.responses import Response

from handoff_sdk.client.reviews import Review
from handoff_sdk.console.visit import Visit
from handoff_sdk.core.records import Role
from handoff_sdk.errors import HandoffError, InvalidInput, NotFound, SpendRefused, WrongState

_GONE = "no longer waiting: somebody decided, or the time ran out"


def role_for(item: Review) -> Role:
    return "finance" if item.kind == "approval" else "reviewer"


def queue(visit: Visit, error: HandoffError | None = None) -> Response:
    return visit.page("queue", error=error, items=visit.client.reviews(), role_for=role_for)


def show(visit: Visit) -> Response:
    item = _addressed(visit)
    if visit.may(role_for(item)):
        item.open(by=visit.by)
    return _page(visit, item)


def decide_one(visit: Visit) -> Response:
    item = _addressed(visit)
    visit.require(role_for(item))
    try:
        _decide(visit, item)
    except (InvalidInput, SpendRefused, WrongState) as error:
        return _page(visit, item, error)
    return visit.redirect("/review", done=_decision(visit))


def decide_many(visit: Visit) -> Response:
    """Every item is looked up and permitted first, so that a stale or forbidden choice decides nothing."""
    waiting = {item.id: item for item in visit.client.reviews()}
    chosen = list(dict.fromkeys(visit.form.getlist("id")))
    if not chosen:
        return queue(visit, InvalidInput("Tick at least one item."))
    if not waiting.keys() >= set(chosen):
        return queue(visit, WrongState(f"Nothing was changed, because an item you chose is {_GONE}."))
    items = [waiting[review_id] for review_id in chosen]
    for item in items:
        visit.require(role_for(item))
    for done, item in enumerate(items):
        try:
            _decide(visit, item)
        except HandoffError as error:
            error.message = f"Decided {done} of {len(items)}, and stopped at “{item.title}”. {error.message}"
            return queue(visit, error)
    return visit.redirect("/review", done=_decision(visit))


def _page(visit: Visit, item: Review, error: HandoffError | None = None) -> Response:
    task = visit.client.get(item.task_id)
    return visit.page("review", error=error, item=item, task=task, role=role_for(item))


def _addressed(visit: Visit) -> Review:
    for item in visit.client.reviews():
        if item.id == visit.asked("id"):
            return item
    raise NotFound(f"That item is {_GONE}.")


def _decision(visit: Visit) -> str:
    return "rejected" if visit.typed("decision") == "reject" else "accepted"


def _decide(visit: Visit, item: Review) -> None:
    reason = visit.typed("reason")
    match visit.typed("decision"):
        case "accept":
            item.accept(reason, by=visit.by)
        case "edit":
            item.accept(reason, action=_edited_action(visit.typed("action"), item), by=visit.by)
        case "reject":
            item.reject(reason, by=visit.by)
        case _:
            raise InvalidInput("Choose to accept or to reject.")


def _edited_action(typed: str, item: Review) -> object:
    """In the form of the suggestion, which is what the agent expects back."""
    try:
        action = typed if isinstance(item.suggested_action, str) else json.loads(typed)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The edited action must be JSON, like the suggestion: {error}.") from None
    if action in (None, ""):
        raise InvalidInput("The edited action is empty. To approve nothing, decline.")
    return action
