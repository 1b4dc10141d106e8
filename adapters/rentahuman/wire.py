"""The shapes of RentAHuman's replies. docs/rentahuman.md says which of these names are assumed."""

from decimal import Decimal
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AliasChoices, AliasPath, AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_:-]{1,200}$")]
Item = TypeVar("Item")


class _Shape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Page(_Shape, Generic[Item]):
    items: list[Item] = Field(
        validation_alias=AliasChoices("bounties", "applications", "submissions", "escrows")
    )
    has_more: bool = False
    next_cursor: str | None = None


class Refusal(_Shape):
    error: str
    fix: str = ""


class DryRun(_Shape):
    dollars: Decimal = Field(validation_alias=AliasPath("preview", "fundingTotal"), gt=0, lt=10**9)


class Created(_Shape):
    id: Id = Field(validation_alias=AliasPath("bounty", "id"))


class ListedBounty(_Shape):
    id: Id
    description: str


class Bounty(_Shape):
    status: str
    price: Decimal = Field(gt=0, lt=10**9, decimal_places=2)
    spots_available: int = Field(ge=1)


class OneBounty(_Shape):
    bounty: Bounty


class Application(_Shape):
    id: Id
    status: str


class Escrow(_Shape):
    id: Id
    status: str
    application_id: Id | None = None


class Submission(_Shape):
    """What is needed to follow the money. The other keys are kept, to be read as `Work`."""

    model_config = ConfigDict(extra="allow")

    id: Id
    status: str
    application_id: Id


class File(_Shape):
    url: str
    name: str = "file"


class Work(_Shape):
    """`notes` and `files` must both be there: a missing key could be evidence under another name."""

    submitted_at: AwareDatetime = Field(validation_alias=AliasChoices("submittedAt", "createdAt"))
    notes: str | None
    files: list[File]
    links: list[str] | None = None
    answers: Any = None


class Registered(_Shape):
    secret: str = Field(min_length=1)


class Event(_Shape):
    id: Id


class EventSubject(_Shape):
    bounty_id: Id = Field(validation_alias=AliasPath("data", "bountyId"))
