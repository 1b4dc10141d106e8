"""What a reply looks like, with nothing in it that could identify a person or an account.

A key or a path segment can itself be an id or a name, and no pattern tells `alice` from `status`.
So one is kept only if our own models name it, or if it is made wholly of the words below.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from typing import Any, get_args

from pydantic import AliasChoices, AliasPath, BaseModel

HIDDEN = "*"
_MAX_DEPTH = 12
_TYPES = {str: "string", bool: "boolean", int: "integer", Decimal: "number", type(None): "null"}
_WORDS = frozenset(
    """
    accept accepted access account ack action actions active address agent agents amount answer answers api
    applicant applications application approved at auth authenticity auto available average balance body
    bonus bonuses bounties bounty by calculator cancel cancelled category cents charge check checked checks
    city claimed closes code codes complete completed completion config content context cost count country
    created credit criteria currency current cursor data date deadline description detail details device
    dispute disputed dollars download dry duplicate email enabled endpoint endpoints error errors escrow
    escrowed escrows estimated event events evidence expires external fee fees field file files filter filters
    first fix flag for funding has held hold hooks hour hours href human id ids image images in info internal
    is item items key kind label last lat limit link links list lng location max maximum me media message meta
    metadata min minimum minutes mode more name next note notes notice number occurred of offset on onboarding
    option order overall owner pagination page paid participant participants passed path payment payout pence
    pending per places platform preview previous price project projected projects prolific proof published
    ready reason recurring refund refunded related remaining remote resets result results review reward
    rewards run sandbox score secret secrets self seq size spots started state status studies study subject
    submission submissions submitted subscriptions success tags taken target task tasks tax text time title to
    today token total transition type types until updated url urls usd user users v1 value vat verified
    version video videos wallet warnings was webhook webhooks window work worker workspace workspaces
    """.split()  # noqa: SIM905
)


def safe_name(name: str, known: Collection[str] = ()) -> str:
    words = re.split(r"[_-]|(?<=[a-z])(?=[A-Z])", name.removeprefix("_"))
    return name if name in known or all(word.lower() in _WORDS for word in words) else HIDDEN


def safe_path(path: str) -> str:
    return "/".join(part and safe_name(part) for part in path.partition("?")[0].split("/"))


def shape_of(value: Any, known: Collection[str] = (), depth: int = 0) -> Any:
    """Each value becomes its type. A list, and the hidden keys together, give each distinct shape once."""

    def distinct(values: Iterable[Any]) -> list[Any]:
        shapes = (shape_of(each, known, depth + 1) for each in values)
        return [shape for _, shape in sorted({repr(shape): shape for shape in shapes}.items())]

    if not isinstance(value, dict | list):
        return _TYPES[type(value)]
    if depth >= _MAX_DEPTH:
        return "too deep"
    if isinstance(value, list):
        return distinct(value)
    shown = {key for key in value if safe_name(key, known) != HIDDEN}
    shape = {key: shape_of(value[key], known, depth + 1) for key in sorted(shown)}
    if hidden := distinct(value[key] for key in value.keys() - shown):
        shape[HIDDEN] = hidden
    return shape


def keys_read_by(model: type[BaseModel]) -> set[str]:
    keys: set[str] = set()
    seen: list[Any] = []
    waiting: list[Any] = [model]
    while waiting:
        if (kind := waiting.pop()) in seen:
            continue
        seen.append(kind)
        waiting += get_args(kind)
        for name, field in getattr(kind, "model_fields", {}).items():
            keys.update(key for path in _paths(field.validation_alias or name) for key in path)
            waiting.append(field.annotation)
    return keys


def defaulted(value: object, place: tuple[str, ...] = ()) -> Iterator[str]:
    """The optional keys that did not come. A renamed one passes validation, and shows only here."""
    if isinstance(value, list):
        for item in value:
            yield from defaulted(item, place)
    elif isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            inner = (*place, *_paths(field.validation_alias or name)[0])
            if name in value.model_fields_set:
                yield from defaulted(getattr(value, name), inner)
            else:
                yield ".".join(inner)


def _paths(alias: str | AliasPath | AliasChoices) -> list[list[str]]:
    if isinstance(alias, AliasChoices):
        return [path for choice in alias.choices for path in _paths(choice)]
    return [[alias] if isinstance(alias, str) else [str(part) for part in alias.path]]
