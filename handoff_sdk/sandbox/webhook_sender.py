"""Delivers a served sandbox's events to a webhook URL, as a marketplace would."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
from pydantic import HttpUrl, TypeAdapter, ValidationError

from handoff_sdk.errors import HandoffError, InvalidSettings
from handoff_sdk.sandbox.market import SandboxMarket
from handoff_sdk.sandbox.records import SandboxEvent

POLL_SECONDS = 0.2
#: The wait after each failed attempt, in real time. After the last, the event is dropped.
RETRY_SECONDS = (0.2, 1, 2, 5, 15, 30, 60, 120, 300)

log = logging.getLogger("handoff_sdk.sandbox")


@dataclass
class _Delivery:
    event: SandboxEvent
    failures: int = 0
    due_at: float = 0.0


class WebhookSender:
    def __init__(self, market: SandboxMarket, url: str) -> None:
        try:
            self._url = str(TypeAdapter(HttpUrl).validate_python(url))
        except ValidationError:
            raise InvalidSettings("The webhook URL must be a whole http:// or https:// address.") from None
        self._market = market
        self._queue: deque[_Delivery] = deque()
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._stopping.clear()
        thread = threading.Thread(target=self._run, name="sandbox-webhooks", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join()

    def _run(self) -> None:
        # A bare transport: unlike a client it logs no URL, and sends nothing through a proxy.
        with httpx.HTTPTransport() as http:
            while not self._stopping.wait(POLL_SECONDS):
                try:
                    self._queue.extend(map(_Delivery, self._market.take_events()))
                    self._deliver_due(http)
                except HandoffError as error:
                    log.warning("Webhooks are held up: %s", error.message)

    def _deliver_due(self, http: httpx.BaseTransport) -> None:
        for _ in range(len(self._queue)):
            delivery = self._queue.popleft()
            if self._stopping.is_set() or time.monotonic() < delivery.due_at:
                self._queue.append(delivery)
            elif problem := self._send(http, delivery.event):
                self._retry_later(delivery, problem)

    def _send(self, http: httpx.BaseTransport, event: SandboxEvent) -> str | None:
        """Sign afresh and send. Returns what went wrong, if anything."""
        request = httpx.Request(
            "POST",
            self._url,
            content=event.body,
            headers=self._market.sign(event),
            extensions={"timeout": httpx.Timeout(5).as_dict()},
        )
        try:
            response = http.handle_request(request)
            response.close()
        except httpx.HTTPError as error:
            return type(error).__name__
        return None if response.is_success else f"HTTP {response.status_code}"

    def _retry_later(self, delivery: _Delivery, problem: str) -> None:
        if delivery.failures == len(RETRY_SECONDS):
            log.warning("Gave up delivering %s: %s.", delivery.event.id, problem)
            return
        log.warning("Could not deliver %s, and will try again: %s.", delivery.event.id, problem)
        delivery.due_at = time.monotonic() + RETRY_SECONDS[delivery.failures]
        delivery.failures += 1
        self._queue.append(delivery)
