"""The checks on how many photos there are, and on where and when they came from."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta

from handoff_sdk.checks import Check, NotReused, Photos, TakenAfterPosting, TakenNear
from handoff_sdk.core.records import CheckResult, Verdict
from handoff_sdk.judging.decoded_photos import DecodedPhotos, decode_photos
from handoff_sdk.judging.decoding import Picture
from handoff_sdk.judging.evidence import Evidence, no_history

CLOCK_ERROR = timedelta(minutes=10)
_FURTHEST_BEHIND_UTC = timedelta(hours=12)


def judge_photos(spec: Photos, evidence: Evidence) -> CheckResult:
    photos = decode_photos(evidence)
    different: list[Picture] = []
    for picture in photos.pictures:
        if picture.shorter_side_px >= spec.min_side_px and not any(
            _is_copy(picture, other) for other in different
        ):
            different.append(picture)
    count = len(different)
    if count >= spec.min:
        return CheckResult(type=spec.type, verdict="pass", reason=f"Photos sent: {count}.")
    photos.require_all()
    if photos.doubts:
        return CheckResult(type=spec.type, verdict="unsure", reason=photos.doubts[0])
    size = f", at least {spec.min_side_px} pixels on its shorter side" if spec.min_side_px > 1 else ""
    reason = (
        f"The listing asks for {spec.min} photo{'s' * (spec.min > 1)}, and {count or 'none'} counted. "
        f"Each must be a different picture{size}."
    )
    return CheckResult(type=spec.type, verdict="fail", reason=reason)


def _is_copy(one: Picture, other: Picture) -> bool:
    # Screenshots from one device have one size. Between sizes, resizing moves the detail as much as words do.
    differs = one.shorter_side_px == other.shorter_side_px and not one.detail.matches(other.detail)
    return one.perceptual_hash.is_copy_of(other.perceptual_hash) and not differs


def judge_taken_near(spec: TakenNear, evidence: Evidence) -> CheckResult:
    def verdict(picture: Picture) -> Verdict:
        if picture.position is None:
            return "unsure"
        beyond = picture.position.metres_from(spec.lat, spec.lon) - spec.metres
        if beyond <= 0:
            return "pass"
        return "fail" if beyond > picture.position.error_metres else "unsure"

    # No distance is given, since three of them would locate the point.
    reasons: dict[Verdict, str] = {
        "pass": "A photo was taken at the place.",
        "fail": f"A photo was taken more than {spec.metres:,.0f} metres from the place.",
        "unsure": "A photo does not record where it was taken, or not closely enough.",
    }
    return _by_metadata(spec, decode_photos(evidence), verdict, reasons)


def judge_taken_after_posting(spec: TakenAfterPosting, evidence: Evidence) -> CheckResult:
    def verdict(picture: Picture) -> Verdict:
        if picture.taken_at is None:
            return "unsure"
        return "pass" if _could_follow(picture.taken_at, evidence.posted_at) else "fail"

    reasons: dict[Verdict, str] = {
        "pass": "A photo was taken after the task was posted.",
        "fail": "A photo is dated before the task was posted.",
        "unsure": "A photo does not record when it was taken.",
    }
    return _by_metadata(spec, decode_photos(evidence), verdict, reasons)


def judge_not_reused(spec: NotReused, evidence: Evidence) -> CheckResult:
    photos = decode_photos(evidence)
    if any(evidence.seen_before(picture.perceptual_hash) for picture in photos.pictures):
        return CheckResult(
            type=spec.type, verdict="fail", reason="A photo was already sent for another task."
        )
    if photos.failure or photos.doubts or not photos.pictures:
        return nothing_to_see(spec, photos)
    if evidence.seen_before is no_history:
        return CheckResult(type=spec.type, verdict="pass", reason="A trial is not compared with other tasks.")
    return CheckResult(type=spec.type, verdict="pass", reason="No photo has been seen before.")


def nothing_to_see(spec: Check, photos: DecodedPhotos) -> CheckResult:
    photos.require_all()
    if photos.doubts:
        return CheckResult(type=spec.type, verdict="unsure", reason=photos.doubts[0])
    return CheckResult(type=spec.type, verdict="fail", reason="No photo was sent.")


def _could_follow(taken_at: datetime, posted_at: datetime) -> bool:
    if taken_at.tzinfo is None:
        return taken_at.replace(tzinfo=UTC) >= posted_at - CLOCK_ERROR - _FURTHEST_BEHIND_UTC
    return taken_at >= posted_at - CLOCK_ERROR


def _by_metadata(
    spec: Check,
    photos: DecodedPhotos,
    verdict_on: Callable[[Picture], Verdict],
    reasons: Mapping[Verdict, str],
) -> CheckResult:
    """One photo's word is enough, unless another contradicts it."""
    verdicts = set(map(verdict_on, photos.pictures))
    if {"pass", "fail"} <= verdicts:
        return CheckResult(type=spec.type, verdict="unsure", reason=f"The photos disagree. {reasons['fail']}")
    if "pass" not in verdicts and (photos.failure or photos.doubts or not verdicts):
        return nothing_to_see(spec, photos)
    verdict: Verdict = "pass" if "pass" in verdicts else "unsure" if "unsure" in verdicts else "fail"
    return CheckResult(type=spec.type, verdict=verdict, reason=reasons[verdict])
