"""Prolific's scheme: the base64 HMAC-SHA256 of the timestamp followed directly by the body."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import timedelta
from hmac import compare_digest

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

from handoff_sdk.core.clock import Clock, system_clock
from handoff_sdk.errors import InvalidSettings
from handoff_sdk.signatures.delivery import MAX_BODY_BYTES, check_recent, header, mismatch, raw_body


class ProlificWebhooks:
    """Verifies deliveries. `secrets` is the workspace's secret or, during a rotation, several."""

    def __init__(
        self,
        secrets: str | Sequence[str],
        *,
        tolerance: timedelta = timedelta(minutes=5),
        clock: Clock = system_clock,
    ) -> None:
        listed = [secrets] if isinstance(secrets, str) else secrets
        if not listed or not all(listed):
            raise InvalidSettings("No webhook secret was given, so no delivery could be verified.")
        self._keys = [HMAC(secret.encode(), SHA256()) for secret in listed]
        self._tolerance_seconds = tolerance.total_seconds()
        self._clock = clock

    def verify(self, body: bytes, headers: Mapping[str, str]) -> None:
        """Raises `InvalidWebhook`. The `X-Event-ID` header is not signed, so this says nothing of it."""
        body = raw_body(body, MAX_BODY_BYTES)
        timestamp = header(headers, "x-prolific-request-timestamp")
        signature = header(headers, "x-prolific-request-signature").encode()
        for key in self._keys:
            mac = key.copy()
            mac.update(timestamp.encode() + body)
            if compare_digest(b64encode(mac.finalize()), signature):
                return check_recent(timestamp, self._clock(), self._tolerance_seconds)
        raise mismatch(body, headers)
