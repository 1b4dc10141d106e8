"""The Standard Webhooks scheme: https://www.standardwebhooks.com."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from handoff_sdk.core.clock import Clock, system_clock
from handoff_sdk.errors import InvalidSettings, InvalidWebhook
from handoff_sdk.signatures.delivery import (
    MAX_BODY_BYTES,
    check_recent,
    header,
    mismatch,
    raw_body,
    tolerance_seconds,
)
from handoff_sdk.signatures.keys import parse_key


class StandardWebhooks:
    """Verifies and signs deliveries. Build it once; it may be shared between threads.

    `secrets` is one key or, during a rotation, several. With `endpoint_id`, Ed25519 signatures are `v2a`,
    which is bound to that endpoint; without it they are `v1a`.
    """

    def __init__(
        self,
        secrets: str | Sequence[str],
        *,
        tolerance: timedelta = timedelta(minutes=5),
        max_body_bytes: int = MAX_BODY_BYTES,
        clock: Clock = system_clock,
        endpoint_id: str | None = None,
    ) -> None:
        if not secrets:
            raise InvalidSettings("No webhook secret was given, so no delivery could be verified.")
        listed = [secrets] if isinstance(secrets, str) else secrets
        self._keys = [parse_key(secret, endpoint_id) for secret in listed]
        self._tolerance_seconds = tolerance_seconds(tolerance)
        self._max_body_bytes = max_body_bytes
        self._clock = clock
        self._endpoint_id = endpoint_id

    def verify(self, body: bytes, headers: Mapping[str, str]) -> str:
        """Return the event's id, which every delivery of it shares, or raise `InvalidWebhook`."""
        body = raw_body(body, self._max_body_bytes)
        event_id = header(headers, "webhook-id")
        timestamp = header(headers, "webhook-timestamp")
        signatures = header(headers, "webhook-signature").split()
        prefix = f"{event_id}.{timestamp}.".encode()
        for key in self._keys:
            if key.signed_any(signatures, prefix, body):
                # Checked second, so that "stale" is only ever said of a genuine delivery.
                check_recent(timestamp, self._clock(), self._tolerance_seconds)
                return event_id
        if self._endpoint_id is None and any(signature.startswith("v2a,") for signature in signatures):
            raise InvalidWebhook(
                "No signature matches. To check a v2a signature, pass the `endpoint_id` that the sender "
                "gave you with its public key.",
                code="bad_signature",
            )
        raise mismatch(body, headers)

    def sign(self, event_id: str, body: bytes) -> dict[str, str]:
        """The headers for delivering `body` now, with one signature for each secret."""
        timestamp = str(int(self._clock().timestamp()))
        prefix = f"{event_id}.{timestamp}.".encode()
        return {
            "webhook-id": event_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": " ".join(key.sign(prefix, body) for key in self._keys),
        }
