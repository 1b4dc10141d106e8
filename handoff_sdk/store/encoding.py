"""Records, as the JSON that their columns hold."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python


def as_stored(columns: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: to_jsonable_python(value)
        if isinstance(value, BaseModel | list) or is_dataclass(value)
        else value
        for name, value in columns.items()
    }
