"""Making text that quotes strangers harmless in chat and email."""

import re

from handoff_sdk.core.text import one_line

_MAX_CHARS = 1500
# Each becomes its full-width twin, which reads the same and means nothing to any markup.
_FULL_WIDTH = 0xFEE0
_ACTIVE = re.compile(
    r"(?P<command>`(?:handoff |--)[A-Za-z0-9_ -]+`)"
    r"|[<>@*~|`#\\]"
    r"|&(?=#?\w+;)"  # An entity could spell any of the above.
    r"|(?<![^\W_])_|_(?![^\W_])"  # An underscore inside a word, as in an id, is not emphasis.
    r"|(?<=\])[(\[:]"
    r"|:(?=//)|(?<=[^\W\d]):(?=[^\s\d])"
)
_DOT_IN_HOST = re.compile(r"(?<=\w)[.\u3002\uff0e\uff61](?=[^\W\d]{2}|\d+\.\d)")


def escape_for_chat(text: str) -> str:
    """One line with no mention, link or markup, but for the quotes around a `handoff` command."""
    line = _DOT_IN_HOST.sub("[.]", one_line(text, _MAX_CHARS))
    return _ACTIVE.sub(lambda found: found["command"] or chr(ord(found[0]) + _FULL_WIDTH), line)
