"""An adapter for Oddjobs, a fictional marketplace. docs/guides/adapters.md gives its API."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any, Literal
from urllib.parse import quote

from pydantic import AwareDatetime, BaseModel, HttpUrl, ValidationError

from handoff_sdk.adapters import kit

FLOOR_PENCE = 300
FEE_PERCENT = 15
PAYS_ITSELF_AFTER = timedelta(hours=72)

STATES: dict[str, kit.SubmissionState] = {
    "waiting": "pending",
    "paid": "paid",
    "appealed": "disputed",
    "declined": "rejected",
    "paid_on_appeal": "overturned",
}


class OddjobsOptions(kit.Options):
    base_url: HttpUrl = HttpUrl("https://api.oddjobs.example/v1")


# A reply that does not fit its model raises `UnrecognisedReply`, and is never taken for empty work.
class Work(BaseModel):
    state: Literal["waiting", "paid", "appealed", "declined", "paid_on_appeal"]
    sent_at: AwareDatetime
    note: str
    photos: list[str]


class Job(BaseModel):
    id: str
    open: bool
    work: Work | None
    paid: int
    fees: int
    held: int


class Jobs(BaseModel):
    jobs: list[Job]


class Refusal(BaseModel):
    error: str


class Notice(BaseModel):
    job: str


class Oddjobs:
    terms = kit.Terms(
        currency="GBP",
        dedupes_create_for=timedelta(hours=24),
        lookup_is_authoritative=True,
        auto_accepts_within=PAYS_ITSELF_AFTER,
    )

    def __init__(self, account: kit.Account) -> None:
        self._account = account
        self._http = kit.Transport(
            "Oddjobs",
            str(OddjobsOptions.of(account).base_url),
            clock=account.clock,
            sleep=account.sleep,
            explain=lambda reply: reply.parse(Refusal).error,
        )

    def quote(self, listing: kit.Listing) -> kit.Cost:
        kit.require_floor(listing, "Oddjobs", FLOOR_PENCE)
        kit.require_slots(listing, "Oddjobs", 1)
        kit.require_location(listing, "Oddjobs")
        kit.require_length(listing.description, "description", "Oddjobs", least=1, most=4000)
        return kit.Cost(payout=listing.payout, fee=kit.percent_up(listing.payout, FEE_PERCENT))

    def create(self, listing: kit.Listing) -> str:
        place = kit.require_location(listing, "Oddjobs")
        job = {
            "reference": listing.reference,
            "title": listing.title,
            "brief": listing.description,
            "address": f"{place.address}, {place.country}" if place else None,
            "pay": listing.payout,
            "closes_at": listing.deadline.isoformat(),
        }
        return self._call("POST", "/jobs", json=job).parse(Job).id

    def find(self, reference: str) -> str | None:
        found = self._call("GET", "/jobs", params={"reference": reference}).parse(Jobs)
        return found.jobs[0].id if found.jobs else None

    def read(self, listing_id: str) -> kit.ListingState:
        job = self._call("GET", job_path(listing_id)).parse(Job)
        return kit.ListingState(
            open=job.open,
            submissions=(submission(job.id, job.work),) if job.work else (),
            charged=kit.Cost(payout=job.paid, fee=job.fees),
            final=job.held == 0,
        )

    def download(self, file: kit.RemoteFile, *, max_bytes: int) -> bytes:
        return self._http.download(file.locator, max_bytes=max_bytes, headers=self._authorisation())

    def accept(self, listing_id: str, submission_id: str) -> None:
        self._call("POST", f"{job_path(listing_id)}/approve")

    def reject(self, listing_id: str, submission_id: str, reason: str) -> None:
        self._call("POST", f"{job_path(listing_id)}/decline", json={"reason": reason})

    def stop(self, listing_id: str) -> None:
        self._call("POST", f"{job_path(listing_id)}/close")

    def verify_webhook(self, body: bytes, headers: Mapping[str, str]) -> kit.Event:
        verifier = kit.StandardWebhooks(self._account.webhook_secrets, clock=self._account.clock)
        event_id = verifier.verify(body, headers)
        try:
            return kit.Event(id=event_id, listing_id=Notice.model_validate_json(body).job)
        except ValidationError:
            # Genuine, but of a kind that we do not know, so every open listing is read again.
            return kit.Event(id=event_id, listing_id=None)

    def close(self) -> None:
        self._http.close()

    def _call(self, method: str, path: str, **details: Any) -> kit.Reply:
        # Oddjobs says that every request is safe to repeat. Few marketplaces do: check each route.
        return self._http.request(method, path, repeatable=True, headers=self._authorisation(), **details)

    def _authorisation(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._account.require_credential()}"}


def job_path(job_id: str) -> str:
    return f"/jobs/{quote(job_id, safe='')}"


def submission(job_id: str, work: Work) -> kit.Submission:
    return kit.Submission(
        id=job_id,
        state=STATES[work.state],
        submitted_at=work.sent_at,
        auto_accept_at=work.sent_at + PAYS_ITSELF_AFTER,
        text=work.note,
        files=tuple(kit.RemoteFile(name=f"photo-{n}.jpg", locator=url) for n, url in enumerate(work.photos)),
    )
