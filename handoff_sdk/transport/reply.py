"""A marketplace's answer, read in full."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Any, NoReturn, TypeVar

from pydantic import BaseModel, ValidationError

from handoff_sdk.errors import UnrecognisedReply
from handoff_sdk.transport.recording import note_reading

#: A longer silence could carry a submission past the time when it pays itself.
MAX_RETRY_AFTER_SECONDS = 3600.0

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True, kw_only=True)
class Reply:
    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    #: The marketplace and the request, in words that are safe to show.
    source: str
    #: Whether an earlier attempt may have taken effect. If so, a "no" here does not mean nothing was done.
    in_doubt: bool = False

    def json(self) -> Any:
        """The body, with fractions as `Decimal` so that no amount passes through a float."""
        try:
            return json.loads(self.body, parse_float=Decimal, parse_constant=_refuse_constant)
        except (ValueError, ArithmeticError, RecursionError):
            raise UnrecognisedReply(f"{self.source}: the reply is not JSON.", status=self.status) from None

    def parse(self, model: type[Model]) -> Model:
        try:
            parsed = model.model_validate(self.json())
        except UnrecognisedReply as error:
            note_reading(self, model, error)
            raise
        except ValidationError as error:
            note_reading(self, model, error)
            # Only the place is named: a value could be a signed URL or a worker's words.
            place = ".".join(map(str, error.errors()[0]["loc"])) or "the top level"
            raise UnrecognisedReply(
                f"{self.source}: the reply has an unexpected shape at {place}.", status=self.status
            ) from None
        note_reading(self, model, parsed)
        return parsed

    def date(self) -> datetime | None:
        return _http_date(self.headers.get("date", ""))

    def retry_after_seconds(self, now: datetime) -> float | None:
        """The wait that `Retry-After` asks for, whether as seconds or as a date."""
        value = self.headers.get("retry-after", "").strip()
        if value.replace(".", "", 1).isdecimal():
            seconds = float(value)
        elif (at := _http_date(value)) is not None:
            seconds = (at - now).total_seconds()
        else:
            return None
        return min(max(seconds, 0.0), MAX_RETRY_AFTER_SECONDS)


def _http_date(value: str) -> datetime | None:
    try:
        at = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    return at.replace(tzinfo=at.tzinfo or UTC)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")
