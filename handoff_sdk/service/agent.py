"""Posting tasks and following them, within one key. Viewers share the reads, across all keys."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, get_args

from handoff_sdk.core.dossier import Dossier
from handoff_sdk.core.packet import Handoff
from handoff_sdk.core.records import Preview, Spend, Task, TaskStatus
from handoff_sdk.core.settings import check_key_name
from handoff_sdk.errors import Forbidden, InvalidInput, NotFound
from handoff_sdk.escalation.records import ClimbNote
from handoff_sdk.runtime import health
from handoff_sdk.runtime.context import Context
from handoff_sdk.service.lazy import LazyModule
from handoff_sdk.service.principal import RoleService
from handoff_sdk.store import evidence, tasks

if TYPE_CHECKING:
    from handoff_sdk.admin import escalations
    from handoff_sdk.finance import caps
    from handoff_sdk.sweeper import delivery, webhooks
    from handoff_sdk.tasks import advance, idempotency, post, preview, queries
else:
    escalations = LazyModule("admin.escalations")
    caps = LazyModule("finance.caps")
    delivery = LazyModule("sweeper.delivery")
    webhooks = LazyModule("sweeper.webhooks")
    advance = LazyModule("tasks.advance")
    idempotency = LazyModule("tasks.idempotency")
    post = LazyModule("tasks.post")
    preview = LazyModule("tasks.preview")
    queries = LazyModule("tasks.queries")


class AgentService(RoleService):
    """Nothing here takes a path or a function, so every call could be made over a network."""

    def preview(self, packet: Handoff) -> Preview:
        return preview.preview(self._as("agent"), packet, self._key())

    def post(
        self, packet: Handoff, *, idempotency_key: str | None = None, retry_of: str | None = None
    ) -> Task:
        ctx = self._as("agent")
        if retry_of is not None:
            self._require_own(retry_of)
        task = post.post(ctx, packet, self._key(), idempotency_key=idempotency_key, retry_of=retry_of)
        return health.warn_if_unswept(ctx, task)

    def get(self, task_id: str) -> Task:
        self._require_own(task_id)
        with self._as_reader().store.read() as conn:
            return queries.task_view(tasks.get(conn, task_id))

    def refresh(self, task_id: str) -> Task:
        """The task, after doing whatever is due for it."""
        ctx, task = self._as("agent"), self.get(task_id)
        if task.outcome is not None:
            return task
        webhooks.wake_tasks(ctx)
        advance.advance_while_waiting(ctx, task_id)
        return self.get(task_id)

    def dossier(self, task_id: str) -> Dossier:
        self._require_own(task_id)
        return queries.dossier(self._as_reader(), task_id)

    def find(self, idempotency_key: str) -> Task | None:
        return idempotency.find(self._as("agent"), self._key(), idempotency_key)

    def tasks(
        self, *, status: TaskStatus | None = None, key: str | None = None, limit: int = 100
    ) -> list[Task]:
        if status is not None and status not in get_args(TaskStatus):
            raise InvalidInput(f"{status!r} is not a status. Use one of: {', '.join(get_args(TaskStatus))}.")
        if not 1 <= limit <= 1_000_000:
            raise InvalidInput("limit must be from 1 to 1,000,000.")
        key = self._key(key) if key or self._is_confined else key
        with self._as_reader().store.read() as conn:
            rows = tasks.latest(conn, key=key, statuses=[status] if status else [], limit=limit)
        return [queries.task_view(row) for row in rows]

    def cancel(self, task_id: str) -> Task:
        self._require_own(task_id)
        advance.cancel(self._as("agent"), task_id)
        return self.get(task_id)

    def evidence(self, sha256: str) -> bytes:
        with self._as_reader().store.read() as conn:
            if self._is_confined and not evidence.was_sent_to(conn, self._key(), sha256):
                raise NotFound("You have no file with that hash.")
            return evidence.content(conn, sha256)

    def spend(self, key: str | None = None, *, month: str | None = None) -> Spend:
        return caps.spend(self._as_reader(), self._key(key), month)

    def pause(self, resumer: str, run_id: str, calls: Mapping[str, str]) -> None:
        for task_id in calls.values():
            self._require_own(task_id)
        delivery.pause(self._as("agent"), resumer, run_id, calls)

    def record_climb(self, note: ClimbNote) -> None:
        escalations.record(self._as("agent"), self._key(), note)

    @property
    def _is_confined(self) -> bool:
        return not self._principal.may("viewer")

    def _as_reader(self) -> Context:
        return self._as("agent" if self._is_confined else "viewer")

    def _key(self, named: str | None = None) -> str:
        key = self._principal.key if named is None else check_key_name(named)
        if key is None:
            raise InvalidInput("Name a key.")
        if self._is_confined and key != self._principal.key:
            raise Forbidden("An agent may name only its own key.")
        return key

    def _require_own(self, task_id: str) -> None:
        if not self._is_confined:
            return
        with self._as("agent").store.read() as conn, suppress(NotFound):
            if task_id.isprintable() and tasks.get(conn, task_id).key == self._key():
                return
        # The same words for another key's task, so that an agent cannot learn that it exists.
        raise NotFound("You have no task with that id.")
