"""Reading a request that someone saved as two files. No message quotes them, since headers hold secrets."""

import re
from pathlib import Path

from handoff_sdk.core.documents import MAX_BYTES, Unreadable, parse_json, read_text
from handoff_sdk.errors import InvalidInput

_CURL_OPTION = re.compile(r"""(?<!\S)(?:-H|--header) *\$?(['"])(.*?)\1""")
# `curl -v` puts a ">" before each.
_HEADER_LINE = re.compile(r"[\s>]*([\w-]+)\s*:(.*)")


def read_body(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            body = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
    if len(body) > MAX_BYTES:
        raise InvalidInput(f"{path} is larger than the limit of 1 MB.")
    return body


def read_headers(path: Path) -> dict[str, str]:
    try:
        text = read_text(path).strip()
        pairs = _json_pairs(parse_json(text)) if text.startswith(("{", "[")) else _line_pairs(text)
    except Unreadable as fault:
        raise InvalidInput(f"{path} {fault}.") from None
    except (ValueError, RecursionError):
        pairs = []
    if not pairs:
        raise InvalidInput(
            f"{path} holds no headers. Write lines of `Name: value`, curl's `-H 'Name: value'`, "
            "or a JSON object of names and values."
        )
    # The first of a name stands, as it does in the receiver.
    return {name.lower(): value.strip() for name, value in reversed(pairs)}


def _line_pairs(text: str) -> list[tuple[str, str]]:
    lines = [header for _, header in _CURL_OPTION.findall(text)] or text.splitlines()
    return [(found[1], found[2]) for line in lines if (found := _HEADER_LINE.match(line))]


def _json_pairs(saved: object) -> list[tuple[str, str]]:
    match saved:
        case {"headers": dict() | list() as headers}:
            return _json_pairs(headers)
        case {"name": str(name), "value": value}:
            return _json_pairs({name: value})
        case list():
            return [pair for entry in saved for pair in _json_pairs(entry)]
        case dict():
            return [
                (name, str(each))
                for name, value in saved.items()
                for each in (value if isinstance(value, list) else [value])
                if isinstance(each, str | int)
            ]
    return []
