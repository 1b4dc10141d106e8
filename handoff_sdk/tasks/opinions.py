"""Getting a model's opinion of work: within bounds, and paying for it once."""

import hashlib
import json
import logging

from handoff_sdk.core.records import Judgement, Opinion
from handoff_sdk.core.settings import JudgeSettings
from handoff_sdk.judging import model
from handoff_sdk.judging.decoded_photos import decode_photos
from handoff_sdk.judging.evidence import Evidence
from handoff_sdk.judging.sentence import with_opinion
from handoff_sdk.runtime.context import Context
from handoff_sdk.spend.months import DEFAULT_TIME_ZONE, month_of
from handoff_sdk.store import caps, model_calls

MAX_CALLS_PER_SUBMISSION = 3

log = logging.getLogger("handoff_sdk")


def consult_model(
    ctx: Context, judgement: Judgement, listing: str, work: Evidence, *, key: str, subject: str | None
) -> Judgement:
    """Only work that the checks leave in doubt is shown. `subject` names the submission, if it is one."""
    settings = ctx.settings.judge
    if settings is None or judgement.verdict != "unsure" or judgement.unchecked:
        return judgement
    opinion = _opinion(ctx, settings, listing, work, key, subject)
    if opinion.unchecked:
        opinion = opinion.model_copy(update={"unchecked": ctx.sanitize(opinion.unchecked)})
        log.warning("%s", opinion.unchecked)
    # A file that could not be read turns a failed count of photos into a doubt, and the model never saw it.
    decides = settings.mode == "decide" and not decode_photos(work).doubts
    return with_opinion(judgement, opinion, decides=decides)


def _opinion(
    ctx: Context, settings: JudgeSettings, listing: str, work: Evidence, key: str, subject: str | None
) -> Opinion:
    photos = decode_photos(work)
    if cause := photos.failure or model.fault(settings):
        return model.no_opinion(settings, cause)
    jpegs = list(dict.fromkeys(picture.working_jpeg for picture in photos.pictures))
    digest = hashlib.sha256(b"".join([json.dumps(work.text).encode(), *jpegs])).hexdigest()
    now = ctx.clock()
    month = month_of(now, DEFAULT_TIME_ZONE)
    with ctx.store.write() as conn:
        # The lock that orders spending, so that two sweepers cannot both take the month's last call.
        caps.read(conn, key, lock=True)
        earlier = [] if subject is None else model_calls.about(conn, subject)
        if stored := next((opinion for seen, opinion in earlier if opinion and seen == digest), None):
            return stored
        if len(earlier) >= MAX_CALLS_PER_SUBMISSION:
            return model.no_opinion(settings, f"It has been asked about this work {len(earlier)} times.")
        if model_calls.totals(conn, month)[0] >= settings.calls_per_month:
            return model.no_opinion(settings, "This month's `calls_per_month` under [judge] are used up.")
        call_id = model_calls.add(conn, subject=subject, work_digest=digest, key=key, month=month, at=now)
    reply = model.ask(settings, listing, work.text, jpegs)
    with ctx.store.write() as conn:
        opinion = None if reply.opinion.unchecked else reply.opinion
        model_calls.update(conn, call_id, **vars(reply) | {"opinion": opinion})
    return reply.opinion
