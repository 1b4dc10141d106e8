"""Oddjobs in memory, written from its API docs. It shares no code with the adapter."""

import base64
import json
import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import httpx

from handoff_sdk.adapters.kit import StandardWebhooks

API = "https://api.oddjobs.example/v1"


@dataclass
class Job:
    id: str
    reference: str
    pay: int
    closes_at: datetime
    open: bool = True
    state: str | None = None
    sent_at: datetime | None = None
    declined_at: datetime | None = None
    note: str = ""
    photos: list[bytes] = field(default_factory=list)

    def catch_up(self, now):
        self.open = self.open and now < self.closes_at
        if self.state == "waiting" and now >= self.sent_at + timedelta(hours=72):
            self.state = "paid"
        if self.state == "appealed" and now >= self.declined_at + timedelta(hours=48):
            self.state = "declined"

    def view(self):
        fee, paid = (self.pay * 15 + 99) // 100, self.state == "paid"
        work = self.state and {
            "state": self.state,
            "sent_at": self.sent_at.isoformat(),
            "note": self.note,
            "photos": [f"{API}/jobs/{self.id}/photos/{n}" for n in range(len(self.photos))],
        }
        return {
            "id": self.id,
            "open": self.open,
            "work": work,
            "paid": self.pay if paid else 0,
            "fees": fee if paid else 0,
            "held": self.pay + fee if self.open or self.state in ("waiting", "appealed") else 0,
        }


class FakeOddjobs:
    def __init__(self, clock):
        self.clock = clock
        self.settings = 'marketplace = "oddjobs"'
        self.packet = {"payout_pence": 650, "location": "remote"}
        self.environment = {
            "ODDJOBS_API_KEY": secrets.token_hex(16),
            "ODDJOBS_WEBHOOK_SECRET": "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode(),
        }
        self._jobs = {}
        self._undelivered = []

    def handle(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.environment['ODDJOBS_API_KEY']}":
            return httpx.Response(401, json={"error": "Unknown API key"})
        jobs = self._current()
        match request.method, request.url.path.removeprefix("/v1/").split("/"):
            case "POST", ["jobs"]:
                job = self._create(json.loads(request.content))
            case "GET", ["jobs"]:
                found = [job.view() for job in jobs if job.reference == request.url.params["reference"]]
                return httpx.Response(200, json={"jobs": found})
            case "GET", ["jobs", job_id] if job_id in self._jobs:
                job = self._jobs[job_id]
            case "GET", ["jobs", job_id, "photos", number]:
                return httpx.Response(200, content=self._jobs[job_id].photos[int(number)])
            case "POST", ["jobs", job_id, "approve" | "decline" | "close" as action]:
                job = self._jobs[job_id]
                if action == "close":
                    job.open = False
                elif job.state == "waiting" and action == "approve":
                    job.state = "paid"
                elif job.state == "waiting":
                    job.state, job.declined_at = "appealed", self.clock()
            case _:
                return httpx.Response(404, json={"error": "Not found"})
        return httpx.Response(200, json=job.view())

    def submit(self, stage, task_id, text, files):
        [job] = [job for job in self._current() if job.reference == task_id and job.open]
        job.open, job.state, job.sent_at = False, "waiting", self.clock()
        job.note, job.photos = text, list(files)
        self._undelivered.append(job.id)

    def webhooks(self):
        signer = StandardWebhooks(self.environment["ODDJOBS_WEBHOOK_SECRET"], clock=self.clock)
        bodies = {job_id: json.dumps({"job": job_id}).encode() for job_id in self._undelivered}
        self._undelivered.clear()
        return [(body, signer.sign(f"sent_{job_id}", body)) for job_id, body in bodies.items()]

    def listing_count(self):
        return len(self._jobs)

    def charged(self):
        return sum(view["paid"] + view["fees"] for view in map(Job.view, self._current()))

    def _create(self, sent):
        for job in self._jobs.values():
            if job.reference == sent["reference"]:
                return job
        closes_at = datetime.fromisoformat(sent["closes_at"])
        job = Job(f"job_{len(self._jobs)}", sent["reference"], sent["pay"], closes_at)
        self._jobs[job.id] = job
        return job

    def _current(self):
        for job in self._jobs.values():
            job.catch_up(self.clock())
        return self._jobs.values()
