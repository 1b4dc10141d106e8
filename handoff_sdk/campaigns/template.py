"""Filling a packet's `{column}` slots from a row. A cell is only ever data."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from handoff_sdk._strict import mention, suggest
from handoff_sdk.core.packet import Handoff, plain_copy
from handoff_sdk.core.text import one_line
from handoff_sdk.errors import InvalidInput, InvalidPacket

_SLOT = re.compile(r"\{\{|\}\}|\{([^\W\d][^{}\n]{0,99})\}")
#: The fields that make one row's task differ from another's.
_TASK = ("goal", "title", "ask", "accept_if", "location", "checks")
_FILLED = (*_TASK, "last_verified", "tried", "labels", "public", "private")
_DEFAULTS = {"reason": "campaign", "tried": [], "last_verified": ""}
#: A cell must not choose what sort of check is run, or what a field is called.
_NEVER_FILLED = frozenset({"type", "name"})
_NUMBERS = frozenset({"lat", "lon", "min", "max"})
#: Redaction cannot put a placeholder in these.
_NEVER_REDACTED = _NUMBERS | {"country"}
_MAX_CELL_CHARS = 10_000


class Template:
    def __init__(
        self,
        fields: Mapping[str, Any],
        columns: Collection[str],
        public: Collection[str],
        private: Collection[str],
    ) -> None:
        self._fields: dict[str, Any] = _DEFAULTS | {
            name: plain_copy(value, mention(name)) for name, value in fields.items()
        }
        self._columns = {_plain(column): column for column in columns}
        for column in columns:
            # Otherwise, naming one of them as private could protect the other instead.
            if (other := self._columns[_plain(column)]) != column:
                raise InvalidInput(
                    f"The columns {mention(column)} and {mention(other)} are too alike. Rename one."
                )
        self.public, self.private = (set(map(self._column, names)) for names in (public, private))
        if self.public & self.private:
            raise InvalidInput("A column cannot be both public and private.")
        if self._fields.get("slots", 1) != 1 or self._fields.get("to", "marketplace") != "marketplace":
            raise InvalidPacket(
                "A campaign's packet takes no `slots` or `to`. Use `agree` for several answers."
            )
        self._filled(self._column)

    def task(self, cells: Mapping[str, str]) -> str:
        """What a good row asks for, before redaction. It must not be stored."""
        return repr(self._filled(lambda name: one_line(cells[self._column(name)], _MAX_CELL_CHARS), _TASK))

    @property
    def has_slots(self) -> bool:
        return self._filled(lambda _: "a", _TASK) != self._filled(lambda _: "b", _TASK)

    def private_phrases(self, cells: Mapping[str, str]) -> list[str]:
        """Those of any row, even one that makes no packet."""
        row = {column: one_line(cell, _MAX_CELL_CHARS) for column, cell in cells.items()}
        own = self._filled(lambda name: row.get(self._column(name), ""), ["private"]).get("private")
        phrases = [*(own if isinstance(own, list) else []), *map(row.get, sorted(self.private))]
        return [phrase for phrase in phrases if isinstance(phrase, str) and phrase.strip()]

    def packet(self, cells: Mapping[str, str]) -> Handoff:
        """The row goes in `context`, so that redaction reads every cell, and scrubs what is stored."""
        if any(len(cell) > _MAX_CELL_CHARS for cell in cells.values()):
            raise InvalidInput(f"A cell has more than {_MAX_CELL_CHARS:,} characters.")
        # On one line, a cell cannot pass for another section of the listing.
        row = {column: one_line(cell, _MAX_CELL_CHARS) for column, cell in cells.items()}

        def cell(name: str) -> str:
            if not (found := row.get(self._column(name))):
                raise InvalidInput(f"Its cell in the column {mention(name)} is empty.")
            return found

        fields = self._fields | self._filled(cell)
        for name, columns in (("public", self.public), ("private", self.private)):
            if named := [row[column] for column in sorted(columns) if row.get(column)]:
                own = fields.get(name) or []
                fields[name] = [*own, *named] if isinstance(own, list) else own
        context = {"row": row, "template": fields.get("context")}
        return Handoff.coerce(fields | {"context": context})

    def _column(self, name: str) -> str:
        if (column := self._columns.get(_plain(name))) is None:
            raise InvalidInput(
                f"The rows have no column {mention(name)}; {suggest(name, self._columns.values())}. "
                "The headings must be on the first line, and a plain brace is written twice."
            )
        return column

    def _filled(self, cell: Callable[[str], str], names: Collection[str] = _FILLED) -> dict[str, Any]:
        def fill(value: object, key: str) -> object:
            if isinstance(value, dict):
                return {name: fill(each, name) for name, each in value.items()}
            if isinstance(value, list):
                return [fill(each, key) for each in value]
            if not isinstance(value, str) or key in _NEVER_FILLED:
                return value
            if key == "pattern":  # Its own braces, as in \p{L}, are no slots.
                return _SLOT.sub(
                    lambda slot: re.escape(cell(slot[1])) if self._has(slot[1]) else slot[0], value
                )
            if key in _NEVER_REDACTED and self.private & {self._column(n) for n in _SLOT.findall(value) if n}:
                raise InvalidInput(f"A private column cannot fill `{key}`, which is published as it is.")
            text = _SLOT.sub(lambda slot: cell(slot[1]) if slot[1] else slot[0][0], value)
            if key in _NUMBERS and text != value:
                with suppress(ValueError):
                    return int(text) if text.isdecimal() else float(text)
            return text

        return {name: fill(self._fields[name], name) for name in names if name in self._fields}

    def _has(self, name: str | None) -> bool:
        return name is not None and _plain(name) in self._columns


def _plain(column: str) -> str:
    return " ".join(column.casefold().replace("_", " ").split())
