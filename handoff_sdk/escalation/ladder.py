"""Try the cheap remedies in turn, then ask the right person."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Protocol, TypeVar

from handoff_sdk.core.packet import Handoff
from handoff_sdk.core.records import Task
from handoff_sdk.errors import InvalidInput
from handoff_sdk.escalation.climbing import Attempt, Climb, Climber
from handoff_sdk.escalation.failures import Need, check_need
from handoff_sdk.escalation.records import ClimbNote
from handoff_sdk.escalation.rungs import Bounds

T = TypeVar("T")


class Client(Protocol):
    def post(self, packet: object, *, idempotency_key: str | None, retry_of: str | None) -> Task: ...
    def _record_climb(self, note: ClimbNote) -> None: ...


class AsyncClient(Protocol):
    def post(
        self, packet: object, *, idempotency_key: str | None, retry_of: str | None
    ) -> Awaitable[Task]: ...
    def _record_climb(self, note: ClimbNote) -> Awaitable[None]: ...


class _Ladder:
    def __init__(
        self,
        client: Client | AsyncClient,
        bounds: Bounds | None,
        sleep: Callable[[float], object],
        clock: Callable[[], float],
    ) -> None:
        if inspect.iscoroutinefunction(client.post) != isinstance(self, AsyncLadder):
            raise InvalidInput("Ladder takes a HandoffClient, and AsyncLadder an AsyncHandoffClient.")
        self._client, self._bounds, self._sleep, self._clock = client, bounds or Bounds(), sleep, clock

    def _climber(
        self, step: Any, packet: object, need: Need, replan: Any, specialist: Any, **ids: Any
    ) -> Any:
        if not callable(step):
            raise InvalidInput("The step must be a function that takes an Attempt. Pass it uncalled.")
        return Climber(
            template=Handoff.coerce(packet),
            need=check_need(need),
            steps={None: step, "retry": step, "replan": replan, "specialist": specialist},
            bounds=self._bounds,
            post=partial(self._client.post, **ids),
            record=self._client._record_climb,
            sleep=self._sleep,
            clock=self._clock,
        )


class Ladder(_Ladder):
    """Retry, re-plan, specialist, person. It keeps nothing between runs, so threads can share one."""

    def __init__(
        self,
        client: Client,
        bounds: Bounds | None = None,
        *,
        sleep: Callable[[float], object] = time.sleep,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(client, bounds, sleep, clock)

    def run(
        self,
        step: Callable[[Attempt], T],
        packet: object,
        *,
        need: Need,
        replan: Callable[[Attempt], T] | None = None,
        specialist: Callable[[Attempt], T] | None = None,
        idempotency_key: str | None = None,
        retry_of: str | None = None,
    ) -> Climb[T]:
        """Run `step`, and climb if it fails. `packet` and `need` say what a person would be asked for.

        A rung with no function is skipped. An error that is no tool's failure is raised unchanged.
        """
        climber: Climber[T] = self._climber(
            step, packet, need, replan, specialist, idempotency_key=idempotency_key, retry_of=retry_of
        )
        calls = climber.calls()
        resume = partial(calls.send, None)
        while True:
            try:
                call = resume()
            except StopIteration as end:
                climb: Climb[T] = end.value
                return climb
            try:
                resume = partial(calls.send, _finished(call()))
            except Exception as error:
                resume = partial(calls.throw, error)


class AsyncLadder(_Ladder):
    """`Ladder` for asyncio."""

    def __init__(
        self,
        client: AsyncClient,
        bounds: Bounds | None = None,
        *,
        sleep: Callable[[float], Awaitable[object]] = asyncio.sleep,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__(client, bounds, sleep, clock)

    async def run(
        self,
        step: Callable[[Attempt], Awaitable[T]],
        packet: object,
        *,
        need: Need,
        replan: Callable[[Attempt], Awaitable[T]] | None = None,
        specialist: Callable[[Attempt], Awaitable[T]] | None = None,
        idempotency_key: str | None = None,
        retry_of: str | None = None,
    ) -> Climb[T]:
        """As `Ladder.run`. Cancelling it stops the climb where it is."""
        climber: Climber[T] = self._climber(
            step, packet, need, replan, specialist, idempotency_key=idempotency_key, retry_of=retry_of
        )
        calls = climber.calls()
        resume = partial(calls.send, None)
        while True:
            try:
                call = resume()
            except StopIteration as end:
                climb: Climb[T] = end.value
                return climb
            try:
                result = call()
                resume = partial(calls.send, await result if inspect.isawaitable(result) else result)
            except Exception as error:
                resume = partial(calls.throw, error)


def _finished(result: object) -> object:
    if inspect.iscoroutine(result):
        result.close()
        raise InvalidInput("Ladder was given an async function, which never ran. Use AsyncLadder.")
    return result
