"""OpenTelemetry tracing, with one trace per call. Attributes hold labels and timings, never transcripts."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context

from hookflash.graph.events import (
    DelegateCompleteEvent,
    ErrorEvent,
    EscalationEvent,
    Event,
    HandoffCompletedEvent,
    TimingEvent,
    ToolEvent,
    UsageEvent,
)
from hookflash.observability.turn_stages import get_stage_durations_ms
from hookflash.store.redaction import RedactionPolicy

NANOSECONDS_PER_MILLISECOND = 1_000_000
NO_TRANSCRIPTS_POLICY = RedactionPolicy(transcripts=False)
ENDPOINT_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
FAILED_OUTCOMES = ("error", "timeout")


@asynccontextmanager
async def open_tracer() -> AsyncIterator[trace.Tracer]:
    """Yield a tracer of the global provider if one is set, else an OTLP/HTTP tracer if an endpoint is set."""
    has_global_provider = not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    if has_global_provider or not any(map(os.environ.get, ENDPOINT_VARIABLES)):
        yield trace.get_tracer("hookflash")
        return

    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    # With a global provider, livekit-agents would export its own spans, which contain transcripts.
    resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "hookflash")})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    try:
        yield provider.get_tracer("hookflash")
    finally:
        await asyncio.to_thread(provider.shutdown)


def _build_attributes(event: Event) -> dict[str, Any]:
    fields = NO_TRANSCRIPTS_POLICY.filter_event(event.to_json())
    del fields["event"]
    fields.update(fields.pop("detail", {}))
    return {f"hookflash.{name}": value for name, value in fields.items() if value is not None}


class CallTrace:
    """The `CallObserver` that traces one call. Events report finished work, so spans are backdated."""

    def __init__(self, tracer: trace.Tracer, call_id: str, line_kind: str) -> None:
        self._tracer = tracer
        attributes = {"hookflash.callId": call_id, "hookflash.line": line_kind}
        self._call_span = tracer.start_span("call", Context(), trace.SpanKind.SERVER, attributes)

    def add(self, event: Event) -> None:
        if not self._call_span.is_recording():
            return
        match event:
            case TimingEvent():
                self._add_turn_spans(event)
            case HandoffCompletedEvent():
                self._add_span("handoff", event, event.duration_ms, is_error=event.outcome in FAILED_OUTCOMES)
            case DelegateCompleteEvent():
                self._add_span(
                    "delegate", event, event.duration_ms, is_error=event.outcome in FAILED_OUTCOMES
                )
            case ToolEvent():
                self._add_span("tool", event, event.duration_ms, is_error=event.is_error)
            case UsageEvent():
                self._add_span("usage", event, 0)
            case EscalationEvent(detail={"waitMs": wait_ms}):
                self._add_span("queue_wait", event, wait_ms)
            case EscalationEvent() | ErrorEvent():
                self._call_span.add_event(event.event, _build_attributes(event))

    def end(self, reason: str) -> None:
        self._call_span.set_attribute("hookflash.endReason", reason)
        self._call_span.end()

    def _add_turn_spans(self, timing: TimingEvent) -> None:
        start_ns = time.time_ns() - timing.total_ms * NANOSECONDS_PER_MILLISECOND
        turn_span = self._start_span("turn", self._call_span, start_ns, _build_attributes(timing))
        for stage, duration_ms in get_stage_durations_ms(timing).items():
            end_ns = start_ns + duration_ms * NANOSECONDS_PER_MILLISECOND
            self._start_span(stage, turn_span, start_ns, {}).end(end_ns)
            start_ns = end_ns
        turn_span.end()

    def _add_span(self, name: str, event: Event, duration_ms: float, *, is_error: bool = False) -> None:
        """Add a span that lasted `duration_ms` and ends now."""
        end_ns = time.time_ns()
        start_ns = end_ns - round(duration_ms * NANOSECONDS_PER_MILLISECOND)
        span = self._start_span(name, self._call_span, start_ns, _build_attributes(event))
        if is_error:
            span.set_status(trace.StatusCode.ERROR)
        span.end(end_ns)

    def _start_span(
        self, name: str, parent: trace.Span, start_ns: int, attributes: dict[str, Any]
    ) -> trace.Span:
        context = trace.set_span_in_context(parent)
        return self._tracer.start_span(name, context, attributes=attributes, start_time=start_ns)
