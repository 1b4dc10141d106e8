"""Deciding, from a thread's saved state, whether and how to carry it on."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from langchain_core.runnables.config import merge_configs
from langgraph.config import get_config
from langgraph.pregel import Pregel
from langgraph.types import Command, PregelTask, StateSnapshot

from handoff_sdk import PausedRun

# LangGraph copies a run's metadata into each checkpoint, which shows whose run wrote it.
_WOKEN = "handoff_woken"


class ThreadNotReady(Exception):
    """The thread cannot be woken yet. A later sweep tries again."""


def wake_up(task_id: str) -> dict[str, str]:
    return {"handoff_ended": task_id}


def is_waking() -> bool:
    """Whether a sweep started the run that this is called from."""
    return _WOKEN in get_config().get("metadata", {})


class Pause(NamedTuple):
    """An interrupt, with the outermost graph's checkpoint and task under which it was raised."""

    checkpoint_id: str
    task_id: str
    interrupt_id: str

    @classmethod
    def here(cls, interrupt_id: str) -> Self:
        running = get_config()["configurable"]
        outermost_task = running["checkpoint_ns"].partition("|")[0].rpartition(":")[2]
        return cls(running["checkpoint_map"][""], outermost_task, interrupt_id)

    @property
    def id(self) -> str:
        return "/".join(self)


class Waking:
    """One attempt to give a thread the outcomes that are due."""

    def __init__(self, run: PausedRun, options: Mapping[str, Any]) -> None:
        self._due = {Pause(*call.split("/")): outcome.id for call, outcome in run.outcomes.items()}
        self._ids = {pause.interrupt_id for pause in self._due}
        self._options = options
        self._unsaved = False
        self._ours = False
        self.config = merge_configs(
            options.get("config"),
            {"configurable": {"thread_id": run.id}, "metadata": {_WOKEN: " ".join(sorted(self._ids))}},
        )

    def invocation(self, graph: Pregel[Any, Any, Any, Any], state: StateSnapshot) -> dict[str, Any] | None:
        """The arguments for `invoke`, or None if there is nothing to run."""
        # Checkpoint ids sort by time.
        latest = state.config["configurable"].get("checkpoint_id") or ""
        if any(latest < pause.checkpoint_id for pause in self._due):
            raise ThreadNotReady("The pause is not saved yet, or this graph has another checkpointer.")
        cut_short = not self._ids.isdisjoint(str(dict(state.metadata or {}).get(_WOKEN, "")).split())
        current = [pause for pause in self._due if pause.checkpoint_id == latest]
        self._ours = cut_short or bool(current)
        if not self._ours:
            return None  # New input or `update_state` has taken the thread elsewhere.
        if not cut_short and not all(_stopped(task, state) for task in state.tasks):
            raise ThreadNotReady("The step that paused is still running.")

        pending = {each.id for each in state.interrupts}
        woken = [pause for pause in current if pause.interrupt_id in pending]
        # A task that shows another interrupt may have passed ours, or not yet have saved it.
        elsewhere = {task.id for task in state.tasks if task.interrupts} - {pause.task_id for pause in woken}
        self._unsaved = any(pause.task_id in elsewhere for pause in current)
        arguments = {**self._options, "config": self.config, "durability": "sync", "input": None}
        if woken:
            answers = {pause.interrupt_id: wake_up(self._due[pause]) for pause in woken}
            return arguments | {"input": Command(resume=answers)}
        stops = graph.interrupt_before_nodes
        at_breakpoint = not current and any(stops == "*" or node in stops for node in state.next)
        stalled = any(not task.interrupts for task in state.tasks)
        return arguments if stalled and not at_breakpoint else None

    def finished(self, state: StateSnapshot) -> bool:
        """Whether these outcomes took the thread to its end. Raises if one is still owed to it."""
        if self._unsaved or any(each.id in self._ids for each in state.interrupts):
            raise ThreadNotReady("The thread has not been seen to take its outcome.")
        return self._ours and not state.tasks


def _stopped(task: PregelTask, state: StateSnapshot) -> bool:
    return bool(task.interrupts or task.error) or task.result is not None or task.name not in state.next
