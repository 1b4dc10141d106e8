"""Noting each reply, and how it compared with the model that read it, while a rehearsal asks for that."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from handoff_sdk.errors import UnrecognisedReply
from handoff_sdk.transport import shapes

if TYPE_CHECKING:
    from handoff_sdk.transport.reply import Reply


@dataclass
class Exchange:
    """Only `reply` holds values."""

    request: str
    reply: "Reply"
    #: The keys that the adapter's models name.
    known: set[str] = field(default_factory=set)
    compared: bool = False
    mismatches: set[str] = field(default_factory=set)
    absent: set[str] = field(default_factory=set)

    def describe(self) -> dict[str, Any]:
        try:
            shape = shapes.shape_of(self.reply.json(), self.known)
        except UnrecognisedReply:
            shape = "not JSON" if self.reply.body else "empty"
        return {
            "request": self.request,
            "status": self.reply.status,
            "shape": shape,
            "compared": self.compared,
            "mismatches": sorted(self.mismatches),
            "absent": sorted(self.absent),
        }


_exchanges: ContextVar[list[Exchange] | None] = ContextVar("handoff_sdk_recording", default=None)


@contextmanager
def recording() -> Iterator[list[Exchange]]:
    """The replies that this thread receives, through any `Transport`."""
    exchanges: list[Exchange] = []
    token = _exchanges.set(exchanges)
    try:
        yield exchanges
    finally:
        _exchanges.reset(token)


def note_reply(reply: "Reply", method: str, path: str | None) -> None:
    if (exchanges := _exchanges.get()) is not None:
        exchanges.append(Exchange(f"{method} {shapes.safe_path(path)}" if path else "a download", reply))


def note_reading(reply: "Reply", model: type[BaseModel], result: BaseModel | Exception) -> None:
    for exchange in _exchanges.get() or ():
        if exchange.reply is not reply:
            continue
        exchange.compared = True
        exchange.known |= shapes.keys_read_by(model)
        if isinstance(result, BaseModel):
            exchange.absent.update(shapes.defaulted(result))
        elif isinstance(result, ValidationError):
            # Pydantic's own message may quote the value, so only the place and the kind are kept.
            for error in result.errors():
                keys = [shapes.safe_name(key, exchange.known) for key in error["loc"] if isinstance(key, str)]
                exchange.mismatches.add(f"{'.'.join(keys) or 'the top level'}: {error['type']}")
        else:
            exchange.mismatches.add("the top level: not JSON")
