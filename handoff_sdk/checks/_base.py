"""What all checks share."""

from collections.abc import Mapping
from typing import Any, Literal

from handoff_sdk._strict import StrictModel, suggest

EvidenceKind = Literal["text", "photo"]


class Check(StrictModel):
    """One condition on submitted work."""

    type: str

    def sentence(self) -> str:
        """The condition as the listing states it, since disputes are judged against the listing."""
        raise NotImplementedError

    def evidence(self) -> frozenset[EvidenceKind]:
        """What the worker must send for this check to be run."""
        raise NotImplementedError

    def needs(self) -> frozenset[str]:
        """The names of the extras that must be installed for this check to be run."""
        return frozenset()


def parse_check(data: Mapping[str, Any]) -> Check:
    """The check that `data` describes, such as `{"type": "photos", "min": 2}`."""
    kinds = {kind.model_fields["type"].default: kind for kind in Check.__subclasses__()}
    if not isinstance(data, Mapping):
        raise Check.refusal(("", 'must be a check, such as checks.Photos() or {"type": "photos"}'))
    name = data.get("type")
    if not isinstance(name, str):
        raise Check.refusal(("type", f"is required; use one of {', '.join(kinds)}"))
    if name not in kinds:
        raise Check.refusal(("type", f"is not a known check; {suggest(name, kinds)}"))
    return kinds[name].from_fields(data)
