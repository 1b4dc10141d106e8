"""Remembering every submitted photo, so that a later task can tell a copy of it."""

from dataclasses import replace

from handoff_sdk.judging.album import album_of
from handoff_sdk.judging.evidence import Evidence
from handoff_sdk.judging.likeness import Likeness
from handoff_sdk.store import likenesses
from handoff_sdk.store.tasks import TaskRow
from handoff_sdk.workflows.context import Context


def with_history(ctx: Context, task: TaskRow, evidence: Evidence) -> Evidence:
    """Records the photos before any is looked up, so that of two copies judged at once, one is first."""
    if pictures := album_of(evidence).pictures:
        with ctx.store.write() as conn:
            likenesses.take_turn(conn)
            for picture in pictures:
                likenesses.add(conn, task.id, task.simulated, picture.likeness.cells, picture.likeness.tones)

    def seen_before(likeness: Likeness) -> bool:
        with ctx.store.read() as conn:
            similar = likenesses.earlier(conn, task.id, task.simulated, likeness.cells, likeness.tone_ranges)
        return any(likeness.is_copy_of(Likeness(cells)) for cells in similar)

    return replace(evidence, seen_before=seen_before)
