from collections import Counter

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from opentelemetry import trace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client import REGISTRY, generate_latest

from hookflash.graph.app import App
from hookflash.graph.events import (
    AgentEvent,
    ErrorEvent,
    EscalationEvent,
    HandoffCompletedEvent,
    TimingEvent,
    ToolEvent,
    UsageEvent,
    UserEvent,
)
from hookflash.observability.call_observers import CallObserverFactory
from tests.support.stored_calls import FakeCall

pytestmark = pytest.mark.realtime

SENSITIVE_TEXT = "swordfish"


def create_queued_call(recorder):
    return FakeCall(recorder, "+14155550100", SENSITIVE_TEXT).emit(
        AgentEvent("watched"),
        UserEvent(SENSITIVE_TEXT),
        TimingEvent("watched", 600, 100, 200, 300),
        UsageEvent("watched", "llm", "openai/small", input_tokens=40, output_tokens=2),
        ToolEvent("watched", "look_up", {"word": SENSITIVE_TEXT}, SENSITIVE_TEXT, True, 30),
        ErrorEvent("tool", SENSITIVE_TEXT),
        HandoffCompletedEvent("watched_too", "success", 8),
        EscalationEvent("queued", "watched_queue", SENSITIVE_TEXT, {"note": SENSITIVE_TEXT}),
    )


def collect_metric_samples():
    return Counter(
        {
            (sample.name.removeprefix("hookflash_"), *sample.labels.values()): sample.value
            for family in REGISTRY.collect()
            for sample in family.samples
        }
    )


async def test_metrics_count_a_call_without_its_transcript():
    before = collect_metric_samples()
    async with CallObserverFactory(None, App()) as recorder:
        answered, hung_up = create_queued_call(recorder), create_queued_call(recorder)
        during = collect_metric_samples() - before
        answered.emit(EscalationEvent("connected", "watched_queue", detail={"waitMs": 4000})).end()
        hung_up.end().end()
    after = collect_metric_samples()
    after.subtract(before)

    assert during["active_calls",] == during["queue_waiting", "watched_queue"] == 2
    assert after["active_calls",] == after["queue_waiting", "watched_queue"] == 0
    assert after["turns_total", "watched"] == 2
    assert round(after["dead_air_seconds_sum", "watched"], 3) == 1.2
    assert after["handoff_seconds_count", "watched_too", "success"] == 2
    assert after["queue_wait_seconds_sum", "watched_queue", "connected"] == 4
    assert after["usage_total", "watched", "llm", "openai/small", "input_tokens"] == 80
    assert SENSITIVE_TEXT.encode() not in generate_latest()


async def test_a_collector_gets_one_trace_a_call_without_its_transcript(monkeypatch):
    bodies = []

    async def collect(request):
        bodies.append(await request.read())
        return web.Response()

    collector = web.Application()
    collector.router.add_post("/v1/traces", collect)
    async with TestServer(collector) as server:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", str(server.make_url("")))
        async with CallObserverFactory(None, App()) as recorder:
            create_queued_call(recorder).emit(
                EscalationEvent("connected", "q", detail={"waitMs": 4000})
            ).end()

    sent = b"".join(bodies)
    request = ExportTraceServiceRequest.FromString(sent)
    spans = {s.name: s for r in request.resource_spans for scope in r.scope_spans for s in scope.spans}
    ms = {name: (span.end_time_unix_nano - span.start_time_unix_nano) / 1e6 for name, span in spans.items()}
    assert ms.items() >= {"listen": 100, "think": 200, "voice": 300, "handoff": 8, "queue_wait": 4000}.items()
    assert spans["think"].parent_span_id == spans["turn"].span_id
    assert {spans[name].parent_span_id for name in ("turn", "tool", "usage")} == {spans["call"].span_id}
    assert b"look_up" in sent and SENSITIVE_TEXT.encode() not in sent and b"5550100" not in sent
    assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
