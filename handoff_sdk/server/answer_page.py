"""The page on which a worker reads the listing, answers it, and is given the completion code."""

import logging
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response

from handoff_sdk.core.text import strip_control_chars
from handoff_sdk.errors import HandoffError, MarketplaceRefused, NotFound, WrongState
from handoff_sdk.judging.evidence import MAX_FILE_BYTES, MAX_FILES
from handoff_sdk.runtime.context import Context
from handoff_sdk.server.answer_form import MAX_TOTAL_BYTES, AnswerForm, FormRefused, answer_form
from handoff_sdk.server.answer_sheet import Sheet, wanted
from handoff_sdk.server.answers import AnswerDesk, Assignment, Claim

log = logging.getLogger("handoff_sdk")

# An adapter may put these ids in a URL's path.
_ID = re.compile(r"[A-Za-z0-9_-]{1,100}")
_OPEN_AGAIN = "Open the task again from the site where you took it."
_NOTICES = {
    400: ("This link is incomplete", _OPEN_AGAIN),
    403: ("We could not confirm your place", f"Nothing was saved. {_OPEN_AGAIN}"),
    404: ("There is no such task", _OPEN_AGAIN),
    410: ("This task has closed", "It takes no more answers."),
    503: ("Please try again", "Something is unavailable on our side. Wait a minute, then reload this page."),
}
_TRY_AGAIN = "Something is unavailable on our side. Wait a minute, then try again."
_TEMPLATE = Environment(
    loader=PackageLoader("handoff_sdk.server", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
).get_template(
    "answer_page.html",
    globals={
        "wanted": wanted,
        "max_files": MAX_FILES,
        "file_mb": MAX_FILE_BYTES // 10**6,
        "total_mb": MAX_TOTAL_BYTES // 10**6,
    },
)


class AnswerPage:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._desk = AnswerDesk(ctx)

    async def respond(self, request: Request) -> Response:
        ids = [request.query_params.get(name, "") for name in ("session", "worker")]
        submission_id, worker_id = (given if _ID.fullmatch(given) else "" for given in ids)
        claim = Claim(request.path_params["task_id"], submission_id, worker_id)
        try:
            return await self._respond_to(request, claim)
        except ClientDisconnect:
            return Response(status_code=400)

    async def _respond_to(self, request: Request, claim: Claim) -> Response:
        assignment = None
        try:
            assignment = await run_in_threadpool(self._desk.look_up, claim)
            if not (claim.submission_id and claim.worker_id):
                return _notice(400, await _typed_in(request, assignment))
            if assignment.earned_code is not None:
                return _done(assignment.earned_code, request, await _typed_in(request, assignment))
            if not assignment.is_wanted:
                return _notice(410, await _typed_in(request, assignment))
            if request.method != "POST":
                return _form(200, assignment)
            code = await run_in_threadpool(self._desk.confirm, assignment)
        except HandoffError as error:
            return self._failure(error, assignment, await _typed_in(request, assignment))
        return await self._take_answer(request, assignment, code)

    async def _take_answer(self, request: Request, assignment: Assignment, code: str) -> Response:
        with answer_form(assignment.sheet) as form:
            try:
                await form.read(request)
                file_count = len(form.uploads or (assignment.earlier.files if assignment.earlier else ()))
                mistakes = await run_in_threadpool(
                    assignment.sheet.problems, form.answers, form.note, file_count, self._ctx.clock()
                )
                if mistakes:
                    return _form(422, assignment, form, mistakes=mistakes)
                code = await run_in_threadpool(
                    self._desk.hand_in, assignment.claim, code, form.text, form.uploads
                )
            except FormRefused as refusal:
                return _form(refusal.status_code, assignment, form, str(refusal))
            except (HandoffError, OSError) as error:
                return self._failure(error, assignment, form)
        return _page(200, "done", code=code, is_repeat=False, is_fix=bool(assignment.fix), typed="")

    def _failure(self, error: Exception, assignment: Assignment | None, form: AnswerForm) -> Response:
        """An error's own words are never shown: they name stores, settings and accounts."""
        match error:
            case NotFound():
                return _notice(404, form)
            case WrongState():
                return _notice(410, form)
            case MarketplaceRefused() if not _is_our_fault(error):
                return _notice(403, form)
        log.warning("The answer page told a worker to try again: %s", self._ctx.sanitize(error))
        return _notice(503, form) if assignment is None else _form(503, assignment, form, _TRY_AGAIN)


def _is_our_fault(refusal: MarketplaceRefused) -> bool:
    """A revoked credential or a spent quota says nothing about the worker's place."""
    return refusal.details.get("status") in (401, 429) or refusal.code in ("closed", "unsendable")


async def _typed_in(request: Request, assignment: Assignment | None) -> AnswerForm:
    """What the worker typed, to give it back. No upload is read."""
    sheet = assignment.sheet if assignment else Sheet()
    with answer_form(sheet, note_only=True) as form, suppress(FormRefused):
        await form.read(request)
    return form


def _form(
    status_code: int,
    assignment: Assignment,
    sent: AnswerForm | None = None,
    problem: str = "",
    *,
    mistakes: Mapping[str, str] | None = None,
) -> Response:
    sheet, earlier = assignment.sheet, assignment.earlier
    answers, note = (sent.answers, sent.note) if sent else sheet.split(earlier.text if earlier else "")
    return _page(
        status_code,
        "form",
        listing=assignment.listing,
        claim=assignment.claim,
        attempt=secrets.token_hex(4),
        sheet=sheet,
        fix=assignment.fix,
        kept_files=earlier.files if earlier else [],
        questions=list(zip(sheet.questions, map(strip_control_chars, answers), strict=True)),
        note=strip_control_chars(note),
        problem=strip_control_chars(problem),
        mistakes=mistakes or {},
        # After a refusal for size, doing without the files may be the only way on.
        lost_files=sent is not None and sent.has_files and status_code != 413,
    )


def _done(code: str, request: Request, sent: AnswerForm) -> Response:
    is_repeat = request.method == "POST"
    return _page(
        200, "done", code=code, is_repeat=is_repeat, is_fix=False, typed=strip_control_chars(sent.typed)
    )


def _notice(status_code: int, sent: AnswerForm) -> Response:
    heading, advice = _NOTICES[status_code]
    return _page(status_code, "notice", heading=heading, advice=advice, typed=strip_control_chars(sent.typed))


def _page(status_code: int, view: str, **values: object) -> Response:
    nonce = secrets.token_urlsafe(16)
    headers = {
        "Content-Security-Policy": f"default-src 'none'; style-src 'nonce-{nonce}'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "X-Robots-Tag": "noindex",
        # With `no-store`, a browser that goes Back after a failed send would find the form gone or empty.
        "Cache-Control": "private, no-cache" if view == "form" else "no-store",
    }
    if status_code == 503:
        headers["Retry-After"] = "60"
    return HTMLResponse(_TEMPLATE.render(view=view, nonce=nonce, **values), status_code, headers)
