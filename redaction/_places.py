"""The place of work, whose address stays wherever it is repeated."""

from ._repeats import identity

PLACE_KINDS = frozenset({"address", "postcode"})
_LONGEST_PLACE = 2000
"""Every address is looked for in the place of work, so its length is bounded to keep that linear."""


def place_identity(text: str) -> str:
    return identity(text[:_LONGEST_PLACE])


def is_at(address: str, place: str) -> bool:
    """Whether an address repeats the place of work. It may add a town to it, but not a street to a town."""
    return address in place or (place[:1].isdigit() and not place.isdigit() and address.startswith(place))
