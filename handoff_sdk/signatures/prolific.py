"""Prolific's scheme: the base64 HMAC-SHA256 of the timestamp followed directly by the body."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import timedelta
from hmac import compare_digest

from handoff_sdk.core.clock import Clock, system_clock
from handoff_sdk.signatures.delivery import (
    MAX_BODY_BYTES,
    check_recent,
    header,
    mismatch,
    raw_body,
    tolerance_seconds,
)
from handoff_sdk.signatures.keys import text_keys


class ProlificWebhooks:
    """Verifies deliveries. `secrets` is the workspace's secret or, during a rotation, several."""

    def __init__(
        self,
        secrets: str | Sequence[str],
        *,
        tolerance: timedelta = timedelta(minutes=5),
        max_body_bytes: int = MAX_BODY_BYTES,
        clock: Clock = system_clock,
    ) -> None:
        self._keys = text_keys(secrets)
        self._tolerance_seconds = tolerance_seconds(tolerance)
        self._max_body_bytes = max_body_bytes
        self._clock = clock

    def verify(self, body: bytes, headers: Mapping[str, str]) -> None:
        """Raises `InvalidWebhook`. The `X-Event-ID` header is not signed, so this says nothing of it."""
        body = raw_body(body, self._max_body_bytes)
        timestamp = header(headers, "x-prolific-request-timestamp")
        signature = header(headers, "x-prolific-request-signature").encode()
        for key in self._keys:
            if compare_digest(b64encode(key.digest(timestamp.encode(), body)), signature):
                return check_recent(timestamp, self._clock(), self._tolerance_seconds)
        raise mismatch(body, headers)
