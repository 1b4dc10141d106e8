"""Spans through OpenTelemetry's API. Until an application has set that up, nothing is imported or made.

A span holds ids, fixed words and numbers. It never holds text from a packet, a worker or an exception.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Protocol

from handoff_sdk.errors import HandoffError

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.trace import Tracer

Attribute = str | int | bool | None


class Note(Protocol):
    def __call__(self, **attributes: Attribute) -> None:
        """Adds what was learnt while the span ran."""


def _ignore(**attributes: Attribute) -> None:
    pass


_UNTRACED: AbstractContextManager[Note] = nullcontext(_ignore)


def span(name: str, *, link: str | None = None, **attributes: Attribute) -> AbstractContextManager[Note]:
    """`link` is the `traceparent` of the request that this work follows from."""
    tracer = _tracer()
    return _UNTRACED if tracer is None else _span(tracer, name, link, attributes)


def traceparent() -> str | None:
    """The current span, as W3C Trace Context writes it. Baggage is left out, since it can hold anything."""
    if _tracer() is None:
        return None
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    carrier: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(carrier)
    return carrier.get("traceparent")


@contextmanager
def continuing(parent: str | None) -> Iterator[None]:
    """Makes a caller's span the current one, unless the server's own instrumentation already has."""
    if parent is None or _tracer() is None or traceparent() is not None:
        yield
        return
    from opentelemetry import context

    token = context.attach(_context_of(parent))
    try:
        yield
    finally:
        context.detach(token)


def _tracer() -> "Tracer | None":
    if "opentelemetry.trace" not in sys.modules:
        return None
    from opentelemetry import trace

    provider = trace.get_tracer_provider()
    is_set_up = not isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider)
    return provider.get_tracer("handoff_sdk") if is_set_up else None


def _context_of(parent: str) -> "Context":
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    return TraceContextTextMapPropagator().extract({"traceparent": parent})


@contextmanager
def _span(tracer: "Tracer", name: str, link: str | None, attributes: dict[str, Attribute]) -> Iterator[Note]:
    from opentelemetry import trace

    links = [trace.Link(trace.get_current_span(_context_of(link)).get_span_context())] if link else []
    with tracer.start_as_current_span(
        f"handoff.{name}", links=links, record_exception=False, set_status_on_exception=False
    ) as current:

        def note(**attributes: Attribute) -> None:
            current.set_attributes(
                {f"handoff.{key}": each for key, each in attributes.items() if each is not None}
            )

        note(**attributes)
        try:
            yield note
        except Exception as error:
            current.set_attribute(
                "error.type", error.code if isinstance(error, HandoffError) else type(error).__name__
            )
            current.set_status(trace.StatusCode.ERROR)
            raise
