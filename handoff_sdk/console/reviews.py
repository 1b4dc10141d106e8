"""Review: the queue, one item, and deciding."""

import json

from starlette.responses import Response

from handoff_sdk.console.request import ConsoleRequest
from handoff_sdk.core.records import ReviewItem
from handoff_sdk.errors import HandoffError, InvalidInput, NotFound, SpendRefused, WrongState
from handoff_sdk.service.reviewer import role_for

_GONE = "no longer waiting: somebody decided, or the time ran out"


def queue(request: ConsoleRequest, error: HandoffError | None = None) -> Response:
    return request.page("queue", error=error, items=request.service.reviewer.queue(), role_for=role_for)


def show(request: ConsoleRequest) -> Response:
    item = _addressed(request)
    if request.may(role_for(item)):
        request.service.reviewer.open(item)
    return _page(request, item)


def decide_one(request: ConsoleRequest) -> Response:
    item = _addressed(request)
    try:
        _decide(request, item.model_copy(update={"revision": request.field("revision")}))
    except (InvalidInput, SpendRefused, WrongState) as error:
        return _page(request, item, error)
    return request.redirect("/review", done=_decision(request))


def decide_many(request: ConsoleRequest) -> Response:
    """Every item is looked up and permitted first, so that a stale or forbidden choice decides nothing."""
    waiting = {item.id: item for item in request.service.reviewer.queue()}
    chosen = list(dict.fromkeys(request.form.getlist("id")))
    if not chosen:
        return queue(request, InvalidInput("Tick at least one item."))
    if not waiting.keys() >= set(chosen):
        return queue(request, WrongState(f"Nothing was changed, because an item you chose is {_GONE}."))
    items = [waiting[review_id] for review_id in chosen]
    for item in items:
        request.service.principal.require(role_for(item))
    for done, item in enumerate(items):
        try:
            _decide(request, item)
        except HandoffError as error:
            error.message = f"Decided {done} of {len(items)}, and stopped at “{item.title}”. {error.message}"
            return queue(request, error)
    return request.redirect("/review", done=_decision(request))


def _page(request: ConsoleRequest, item: ReviewItem, error: HandoffError | None = None) -> Response:
    task = (request.service.campaigns if item.campaign else request.service.agent).get(item.task_id)
    return request.page("review", error=error, item=item, task=task, role=role_for(item))


def _addressed(request: ConsoleRequest) -> ReviewItem:
    for item in request.service.reviewer.queue():
        if item.id == request.query("id"):
            return item
    raise NotFound(f"That item is {_GONE}.")


def _decision(request: ConsoleRequest) -> str:
    done = {"reject": "rejected", "send_back": "sent_back", "request_return": "return_requested"}
    return done.get(request.field("decision"), "accepted")


def _decide(request: ConsoleRequest, item: ReviewItem) -> None:
    decide, reason = request.service.reviewer.decide, request.field("reason")
    match request.field("decision"):
        case "accept" if item.kind == "listing":
            choices = {mark.number: request.field(f"mark-{mark.number}") for mark in item.marks}
            if not set(choices.values()) <= {"publish", "remove"}:
                raise InvalidInput(
                    "Choose, on the listing's own page, to publish or remove each marked part."
                )
            decide(item, "accepted", reason, publish=[n for n, each in choices.items() if each == "publish"])
        case "accept":
            typed = {name: request.field(f"value-{number}") for number, name in enumerate(item.values)}
            decide(
                item, "accepted", reason, values={name: text for name, text in typed.items() if text} or None
            )
        case "edit":
            decide(item, "accepted", reason, action=_edited_action(request.field("action"), item))
        case "reject":
            decide(item, "rejected", reason)
        case "send_back":
            request.service.reviewer.send_back(item, reason)
        case "request_return":
            request.service.reviewer.request_return(item, reason)
        case _:
            raise InvalidInput("Choose to accept or to reject.")


def _edited_action(typed: str, item: ReviewItem) -> object:
    """In the form of the suggestion, which is what the agent expects back."""
    try:
        action = typed if isinstance(item.suggested_action, str) else json.loads(typed)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The edited action must be JSON, like the suggestion: {error}.") from None
    if action in (None, ""):
        raise InvalidInput("The edited action is empty. To approve nothing, decline.")
    return action
