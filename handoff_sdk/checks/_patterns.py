"""An agent's regular expression, run by pydantic-core's engine, whose time is linear in the text."""

from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema


def require_valid(pattern: str) -> str:
    try:
        # Alone too, since the brackets put around it would balance a stray pair such as `a)(b`.
        _compiled(pattern)
        matches(pattern, "")
        occurs_in(pattern, "")
    except SchemaError:
        raise ValueError(
            "is not a regular expression that can be run; check its brackets, "
            "and use no look-around, back-reference or very large repeat"
        ) from None
    return pattern


def matches(pattern: str, text: str) -> bool:
    return _compiled(rf"\A(?:{pattern})\z").isinstance_python(text)


def occurs_in(pattern: str, text: str) -> bool:
    """Anywhere, and in any letter case."""
    return _compiled(f"(?i){pattern}").isinstance_python(text)


@lru_cache(maxsize=32)
def _compiled(pattern: str) -> SchemaValidator:
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
