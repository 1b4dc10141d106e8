"""Requests to GetterDone, each under a bearer token that is renewed as needed."""

from collections.abc import Callable, Collection, Mapping
from datetime import timedelta
from typing import Any, TypeVar

from handoff_sdk.adapters.getterdone import wire
from handoff_sdk.adapters.getterdone.offer import NAME, GetterDoneOptions
from handoff_sdk.core import forking
from handoff_sdk.core.clock import must_wait
from handoff_sdk.core.marketplace import Account
from handoff_sdk.errors import (
    InvalidSettings,
    MarketplaceRefused,
    MarketplaceUnavailable,
    ReplyLost,
    UnrecognisedReply,
)
from handoff_sdk.transport import Reply, Transport

T = TypeVar("T")

_QUOTAS = ("OPEN_TASK_LIMIT", "TASK_CREATION_LIMIT", "SANDBOX_DAILY_CAP")
_RENEW_EARLY = timedelta(minutes=2)
_ADVICE = {
    "LOCATION_OUTSIDE_LAUNCH_AREA": (
        "GetterDone takes errands only where it has launched, which is reportedly the Atlanta area alone. "
        'Set `location` to "remote" if the work allows it, or use another marketplace.'
    ),
    "UNKNOWN_WORKER": (
        "GetterDone does not know one of the excluded workers. "
        "Correct the packet's `workers.exclude`, or unblock that worker."
    ),
}


def content(reply: Reply, shape: type[T]) -> T:
    envelope: wire.Envelope[T] = reply.parse(wire.Envelope[shape])  # type: ignore[valid-type]
    return envelope.data


def explain(reply: Reply) -> str:
    refusal = reply.parse(wire.Refusal)
    if not refusal.code:
        return refusal.error
    said = f"{refusal.error} ({refusal.code})"
    return f"{said}. {_ADVICE[refusal.code]}" if refusal.code in _ADVICE else said


def _is_quota(reply: Reply) -> bool:
    try:
        return reply.parse(wire.Refusal).code in _QUOTAS
    except UnrecognisedReply:
        return False


class Api:
    def __init__(self, account: Account, options: GetterDoneOptions) -> None:
        self._account = account
        self._lock = forking.Lock()
        self._token: str | None = None
        self._renew_at = account.clock()
        self._lifetime = timedelta(0)
        self.http = Transport(
            NAME,
            str(options.base_url),
            clock=account.clock,
            sleep=account.sleep,
            explain=explain,
            is_quota=_is_quota,
            reads_per_minute=options.reads_per_minute,
        )

    def get(
        self, path: str, params: Mapping[str, str | int] | None = None, *, expect: Collection[int] = ()
    ) -> Reply:
        return self._authorised(
            lambda headers: self.http.request(
                "GET", path, repeatable=True, params=params, headers=headers, expect=expect
            )
        )

    def post(self, path: str, body: Any = None, *, repeatable: bool, expect: Collection[int] = ()) -> Reply:
        return self._authorised(
            lambda headers: self.http.request(
                "POST", path, repeatable=repeatable, json=body, headers=headers, expect=expect
            )
        )

    def download(self, path: str, *, max_bytes: int) -> bytes:
        return self._authorised(
            lambda headers: self.http.download(path, max_bytes=max_bytes, headers=headers)
        )

    def _authorised(self, send: Callable[[Mapping[str, str]], T]) -> T:
        token = self._current_token()
        try:
            return send({"Authorization": f"Bearer {token}"})
        except MarketplaceRefused as refusal:
            if refusal.details.get("status") != 401:
                raise
        # A refused request did nothing, so even a create may be sent again.
        return send({"Authorization": f"Bearer {self._current_token(refused=token)}"})

    def _current_token(self, refused: str | None = None) -> str:
        with self._lock:
            now = self._account.clock()
            is_fresh = must_wait(self._renew_at, now, self._lifetime)
            if self._token is None or self._token == refused or not is_fresh:
                granted = self._exchange_key()
                self._token = granted.access_token
                self._lifetime = timedelta(seconds=granted.expires_in) - _RENEW_EARLY
                self._renew_at = now + self._lifetime
            return self._token

    def _exchange_key(self) -> wire.Token:
        client_id, _, secret = self._account.require_credential().partition(":")
        if not client_id or not secret:
            raise InvalidSettings(
                f"{self._account.credential_env} must hold the whole {NAME} API key: "
                "the client id, a colon and the secret.",
                code="malformed_credential",
            )
        body = {"client_id": client_id, "client_secret": secret, "grant_type": "client_credentials"}
        try:
            reply = self.http.request("POST", "/api/auth/agent/token", repeatable=True, json=body)
            return content(reply, wire.Token)
        except (ReplyLost, UnrecognisedReply) as error:
            # Whatever became of the token, the request that needed it was never sent.
            raise MarketplaceUnavailable(f"No token could be had. {error.message}", **error.details) from None
