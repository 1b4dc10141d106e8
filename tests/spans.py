"""Tracing through the real OpenTelemetry SDK, for the length of a block."""

from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace
from unittest.mock import patch

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider


@contextmanager
def tracing(on_end):
    """A process can set its provider only once, so this stands in for that."""
    # The SDK's own ids would draw on the simulator's seeded jitter.
    new_id = count(1).__next__
    ids = SimpleNamespace(generate_span_id=new_id, generate_trace_id=new_id, is_trace_id_random=lambda: False)
    provider, processor = TracerProvider(id_generator=ids, shutdown_on_exit=False), SpanProcessor()
    processor.on_end = on_end
    provider.add_span_processor(processor)
    with patch.object(trace, "get_tracer_provider", return_value=provider):
        yield
