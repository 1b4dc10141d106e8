"""Seeded damage to text and to data, and a planted secret that no error may repeat."""

import copy
import json
import traceback
from datetime import date
from decimal import Decimal

SECRET = "_".join(["sk", "live", "Zq8xT3vB" * 3])

_PIECES = [
    *"\"'`\\{}[]():=,.#&*!|>%@?~-+ \t\r\n\0\x1b\x85\xa0\u2028\ufeff£²٣İ01",
    *[
        "'''",
        '"""',
        "\\u",
        "\\ud800",
        "\\U99999999",
        "\\x",
        "&a ",
        "*a",
        "<<: ",
        "? ",
        "---\n",
        "%YAML 9.9\n",
    ],
    *["!!binary ", "!!str ", "!!map ", "!!seq ", "!<literal> ", "%TAG ! %ff\n", "[[", "]]", "[" * 2000],
    *["null", "true", "NaN", "inf", "1e999", "0x1F", "9" * 5000, "2026-02-30", "23:59:60"],
    *[SECRET, f'"{SECRET}"', f"\n{SECRET} = 1\n", f"\n[{SECRET}]\n" * 2, f"\n{SECRET}: 1\n" * 2],
]
_JSON_VALUES = [
    *[None, True, 0, -1, 1, 0.5, 1e308, 2**63, 10**400, float("nan"), float("inf")],
    *[
        "",
        " ",
        "\0",
        "\ud800",
        "é" * 300,
        "(",
        "~nobody-at-all",
        "£5",
        "remote",
        [],
        {},
        [[]],
        [None],
        {"": {}},
    ],
    *[
        SECRET,
        [SECRET],
        {SECRET: SECRET},
        {"type": SECRET},
        {"type": [SECRET]},
        f"(?P<{SECRET}",
        f"x://u:{SECRET}@h",
    ],
]
_PYTHON_VALUES = [
    SECRET.encode(),
    {SECRET},
    {1: SECRET},
    Decimal("sNaN"),
    date.min,
    object(),
    int,
    1j,
    10**5000,
]


def mangle_text(rng, text):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        start = rng.randrange(len(text) + 1)
        piece = rng.choice([rng.choice(_PIECES), rng.choice(_PIECES), text[start : start + 40], ""])
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 3, 20]) :]
    return text


def mangle_bytes(rng, raw):
    at = rng.randrange(len(raw) + 1)
    return raw[:at] + rng.randbytes(rng.randint(0, 2)) + raw[at + rng.choice([0, 1, 1, len(raw)]) :]


def mangle_data(rng, data, *, json_only=True):
    """A copy with a value or two replaced, removed, renamed, wrapped or moved, at any depth."""
    data = copy.deepcopy(data)
    for _ in range(rng.randint(1, 2)):
        places = list(_places(data))
        if not places:
            break
        (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
        odd = rng.choice(_JSON_VALUES if json_only else _JSON_VALUES + _PYTHON_VALUES)
        match rng.randrange(8):
            case 0:
                del holder[key]
            case 1 if isinstance(holder, dict):
                holder[rng.choice([SECRET, "", f"{key}s", "self", "type"])] = holder.pop(key)
            case 2:
                holder[key] = [holder[key]]
            case 3:
                holder[key] = copy.deepcopy(other[other_key])
            case _:
                holder[key] = copy.deepcopy(odd)
    return data


def as_toml(data):
    return "".join(f"{json.dumps(name)} = {_toml_value(value)}\n" for name, value in data.items())


def require_discreet(error, secret=SECRET):
    """Neither the message, the details nor the causes that a traceback prints may hold the secret."""
    shown = "".join(traceback.format_exception(error, limit=0)) + repr(error.details)
    assert secret.lower() not in shown.lower(), f"A secret was echoed: {shown}"


def _places(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from _places(data[key])


def _toml_value(value):
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{json.dumps(key)} = {_toml_value(each)}" for key, each in value.items()) + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml_value, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value)
