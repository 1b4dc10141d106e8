"""What every scheme asks of a delivery: raw bytes of a bounded size, sane headers and a recent time."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from handoff_sdk.errors import InvalidSettings, InvalidWebhook

MAX_BODY_BYTES = 256 * 1024
#: Also bounds how many signatures one delivery can make us check.
MAX_HEADER_CHARACTERS = 1024

_RAW_BODIES = (
    "`await request.body()` (Starlette, FastAPI), `request.get_data()` (Flask) or `request.body` (Django)"
)


def raw_body(body: object, max_bytes: int) -> bytes:
    if not isinstance(body, bytes):
        if not isinstance(body, bytearray | memoryview):
            raise InvalidWebhook(
                f"The body is a {type(body).__name__}, so it has already been decoded or parsed. A signature "
                f"covers the bytes as sent: pass {_RAW_BODIES}.",
                code="body_not_raw",
            )
        body = bytes(body)
    if len(body) > max_bytes:
        raise InvalidWebhook(
            f"The body is larger than {max_bytes:,} bytes.", code="body_too_large", max_bytes=max_bytes
        )
    return body


def header(headers: Mapping[Any, Any], name: str) -> str:
    """The value of the header with this lower-case name, whatever case it arrived in."""
    try:
        value = headers.get(name) or headers.get(name.title())
        if value is None:
            spellings = (name, name.encode())
            value = next((found for key, found in headers.items() if key.lower() in spellings), None)
    except (AttributeError, TypeError):
        raise InvalidWebhook(
            "The headers must be a mapping of names to values, such as `request.headers`.",
            code="missing_header",
        ) from None
    if not value:
        raise InvalidWebhook(f"The {name} header is missing.", code="missing_header", header=name)
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if (
        isinstance(value, str)
        and len(value) <= MAX_HEADER_CHARACTERS
        and value.isascii()
        and value.isprintable()
    ):
        return value
    raise InvalidWebhook(
        f"The {name} header must be at most {MAX_HEADER_CHARACTERS:,} printable ASCII characters.",
        code="malformed_header",
        header=name,
    )


def tolerance_seconds(tolerance: timedelta) -> float:
    if not isinstance(tolerance, timedelta) or tolerance <= timedelta(0):
        raise InvalidSettings("`tolerance` must be a positive timedelta.")
    return tolerance.total_seconds()


def check_recent(timestamp: str, now: datetime, allowed_seconds: float) -> None:
    if not timestamp.isdigit() or len(timestamp) > 20:
        raise InvalidWebhook("The timestamp is not a whole number of seconds.", code="malformed_header")
    age_seconds = now.timestamp() - int(timestamp)
    if abs(age_seconds) > allowed_seconds:
        raise InvalidWebhook(
            f"The delivery is dated {abs(age_seconds):.0f} seconds in the "
            f"{'past' if age_seconds > 0 else 'future'}, and {allowed_seconds:.0f} are allowed. "
            "It is a replay, or one of the two clocks is wrong.",
            code="stale_timestamp",
        )


def bad_signature() -> InvalidWebhook:
    return InvalidWebhook(
        "No signature matches. The secret is wrong, the delivery is forged, or a framework or proxy "
        "re-encoded the body: pass the bytes exactly as they arrived.",
        code="bad_signature",
    )


def no_secret() -> InvalidWebhook:
    return InvalidWebhook(
        "No webhook secret is set for this marketplace. See `handoff doctor`.", code="bad_signature"
    )


def mismatch(body: bytes, headers: Mapping[str, str]) -> InvalidWebhook:
    """Why no signature matched. Content-Length is not signed, so it only ever chooses the wording."""
    try:
        sent_bytes = int(header(headers, "content-length"))
    except (InvalidWebhook, ValueError):
        sent_bytes = None
    if not body and sent_bytes != 0:
        cause = "The body is empty, so a parser or middleware has probably consumed it. Before that runs,"
    elif sent_bytes is not None and sent_bytes != len(body) and 0 <= sent_bytes <= MAX_BODY_BYTES:
        cause = (
            f"The body has {len(body):,} bytes but Content-Length says {sent_bytes:,}, so it was re-encoded "
            "or cut short, as when JSON is parsed and serialised again. Instead,"
        )
    else:
        return bad_signature()
    return InvalidWebhook(f"No signature matches. {cause} pass {_RAW_BODIES}.", code="bad_signature")
