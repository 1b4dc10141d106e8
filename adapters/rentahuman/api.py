"""Requests to RentAHuman: the key, the rate limits and paging."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import quote, urljoin

from handoff_sdk.adapters.rentahuman import wire
from handoff_sdk.adapters.rentahuman.terms import NAME
from handoff_sdk.core.marketplace import Account
from handoff_sdk.errors import UnrecognisedReply
from handoff_sdk.transport import Reply, Transport

#: Only ends a list that never does.
_MAX_PAGES = 10_000


class Api:
    def __init__(self, account: Account, base_url: str) -> None:
        self._account = account
        self._base_url = base_url
        self._http = Transport(
            NAME,
            base_url,
            clock=account.clock,
            sleep=account.sleep,
            explain=self.explain,
            reads_per_minute=600,
            writes_per_minute=300,
        )

    def get(self, path: str, params: Mapping[str, str | int] | None = None) -> Reply:
        return self._http.request("GET", path, repeatable=True, params=params, headers=self._key())

    def send(
        self, method: str, path: str, body: dict[str, Any], *, repeatable: bool, expect: Collection[int] = ()
    ) -> Reply:
        once = {"Idempotency-Key": body["idempotencyKey"]} if "idempotencyKey" in body else {}
        return self._http.request(
            method, path, repeatable=repeatable, json=body, headers=self._key() | once, expect=expect
        )

    def every(self, shape: type[wire.Page[wire.Item]], path: str, **params: str | int) -> list[wire.Item]:
        """The whole list or an error, since part of one could hide work or a payment."""
        items: list[wire.Item] = []
        cursors: set[str | None] = {None}
        for _ in range(_MAX_PAGES):
            page = self.get(path, params).parse(shape)
            items += page.items
            if page.has_more is False or not (page.has_more or page.next_cursor):
                return items
            if page.next_cursor in cursors:
                break
            cursors.add(page.next_cursor)
            params["cursor"] = str(page.next_cursor)
        raise UnrecognisedReply(f"{NAME}, GET {path}: the list could not be read to its end.")

    def download(self, url: str, max_bytes: int) -> bytes:
        if url.startswith("/"):
            # A `downloadPath`. The transport keeps the key from wherever it redirects to.
            return self._http.download(urljoin(self._base_url, url), max_bytes=max_bytes, headers=self._key())
        # Sent without the key, so that a URL of a worker's choosing cannot read our account.
        return self._http.download(url, max_bytes=max_bytes)

    def explain(self, reply: Reply) -> str:
        refusal = reply.parse(wire.Refusal)
        codes = ", ".join(filter(None, [refusal.code, refusal.field]))
        words = " ".join(filter(None, [refusal.error, codes and f"({codes})", refusal.fix]))
        # A refusal may quote the key that it refused.
        return words.replace(self._account.require_credential(), "[key]")

    def clock_offset(self) -> timedelta | None:
        return self._http.clock_offset

    def close(self) -> None:
        self._http.close()

    def _key(self) -> dict[str, str]:
        return {"X-API-Key": self._account.require_credential()}


def route(*segments: str) -> str:
    return "".join(f"/{quote(segment, safe='')}" for segment in segments)
