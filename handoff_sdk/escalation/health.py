"""An agent's recent results, kept in memory or in the store."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from handoff_sdk.core import forking
from handoff_sdk.core.clock import system_clock
from handoff_sdk.core.settings import Settings
from handoff_sdk.errors import InvalidInput


@dataclass
class Health:
    #: Whether each recent call failed, oldest first.
    failures: list[bool] = field(default_factory=list)
    empty_answers: int = 0
    #: When each kind of anomaly was last reported.
    reported_at: dict[str, float] = field(default_factory=dict)


def check_agent_name(name: str) -> str:
    # It is pasted into a shell from an alert, so it must need no quotes.
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.:/-]{0,63}", name):
        raise InvalidInput(
            "An agent's name must be 1 to 64 letters, digits or any of _ . : / -, "
            "and start with a letter or digit.",
            code="invalid_agent",
        )
    return name


class MemoryRecord:
    """The record of an agent that has no name. It ends with the process."""

    def __init__(self) -> None:
        self._lock = forking.Lock()
        self._health = Health()
        self._resumes = 0
        self._reason: str | None = None

    @contextmanager
    def editing(self) -> Iterator[tuple[Health, int]]:
        """The health, and how many times the agent has been resumed."""
        with self._lock:
            yield self._health, self._resumes

    def alert(self, message: str, resumes: int) -> bool:
        """Whether this is news. With no outbox, the log is the only alert."""
        return self._reason is None

    def suspend(self, reason: str, resumes: int) -> None:
        with self._lock:
            if resumes == self._resumes:
                self._reason = self._reason or reason

    def suspension(self) -> str | None:
        return self._reason

    def resume(self) -> None:
        with self._lock:
            self._health, self._reason = Health(), None
            self._resumes += 1

    def close(self) -> None:
        """Nothing is open."""


class StoredRecord:
    """The record of a named agent, shared by every process that uses the store."""

    def __init__(self, agent: str, config: str | Path | Settings | None) -> None:
        # Imported here, so that a tripwire or an unnamed monitor does not load SQLAlchemy.
        from handoff_sdk.store import agents, alerts, database

        self._agent = check_agent_name(agent)
        self._agents, self._alerts = agents, alerts
        settings = config if isinstance(config, Settings) else Settings.load(config)
        self._store = database.Store(settings.database_url)

    @contextmanager
    def editing(self) -> Iterator[tuple[Health, int]]:
        with self._store.write() as conn:
            row = self._agents.lock(conn, self._agent)
            health = Health(**row["health"])
            yield health, row["resumes"]
            self._agents.save_health(conn, self._agent, asdict(health))

    def alert(self, message: str, resumes: int) -> bool:
        """Whether this is news: there is one alert between one resume and the next."""
        kind = "agent_suspended"
        cause = f"{kind}::{self._agent}:{resumes}"
        with self._store.write() as conn:
            return self._alerts.add(
                conn, cause=cause, kind=kind, task_id=None, message=message, now=system_clock()
            )

    def suspend(self, reason: str, resumes: int) -> None:
        with self._store.write() as conn:
            self._agents.suspend(conn, self._agent, reason, system_clock(), resumes_seen=resumes)

    def suspension(self) -> str | None:
        with self._store.read() as conn:
            row = self._agents.find(conn, self._agent)
        return None if row is None else row["reason"]

    def resume(self) -> None:
        with self._store.write() as conn:
            self._agents.resume(conn, self._agent)

    def close(self) -> None:
        self._store.close()
