"""Prometheus metrics. Labels are names from the project or constants, never caller input."""

import time

from prometheus_client import Counter, Gauge, Histogram

from hookflash.graph.events import (
    AgentEvent,
    ErrorEvent,
    EscalationEvent,
    Event,
    HandoffCompletedEvent,
    TimingEvent,
    ToolEvent,
    UsageEvent,
    UserEvent,
)
from hookflash.observability.turn_stages import get_stage_durations_ms

LATENCY_BUCKETS_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30)
DURATION_BUCKETS_SECONDS = (1, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600)

STARTED_CALLS = Counter("hookflash_calls", "Calls started.", ["line"])
REFUSED_CALLS = Counter("hookflash_calls_refused", "Calls refused by admission control.", ["reason"])
ACTIVE_CALLS = Gauge("hookflash_active_calls", "Calls in progress.")
CALL_DURATION = Histogram(
    "hookflash_call_duration_seconds", "Duration of ended calls.", buckets=DURATION_BUCKETS_SECONDS
)
USER_TURNS = Counter("hookflash_turns", "Caller turns.", ["agent"])
RESPONSE_LATENCY = Histogram(
    "hookflash_dead_air_seconds",
    "Latency from the end of a caller's turn to the start of the reply.",
    ["agent"],
    buckets=LATENCY_BUCKETS_SECONDS,
)
STAGE_LATENCY = Histogram(
    "hookflash_turn_stage_seconds", "Response latency by stage.", ["stage"], buckets=LATENCY_BUCKETS_SECONDS
)
HANDOFF_DURATION = Histogram(
    "hookflash_handoff_seconds", "Duration of handoffs.", ["to", "outcome"], buckets=LATENCY_BUCKETS_SECONDS
)
TOOL_DURATION = Histogram(
    "hookflash_tool_seconds", "Duration of tool calls.", ["agent", "outcome"], buckets=LATENCY_BUCKETS_SECONDS
)
ESCALATION_EVENTS = Counter("hookflash_escalation_steps", "Escalation events.", ["status"])
WAITING_CALLS = Gauge(
    "hookflash_queue_waiting", "This worker's calls that wait for a human agent.", ["queue"]
)
QUEUE_WAIT_DURATION = Histogram(
    "hookflash_queue_wait_seconds",
    "Duration of ended queue waits.",
    ["queue", "outcome"],
    buckets=DURATION_BUCKETS_SECONDS,
)
MODEL_REQUESTS = Counter("hookflash_model_requests", "Requests to models.", ["agent", "kind", "model"])
MODEL_USAGE = Counter("hookflash_usage", "Model usage by unit.", ["agent", "kind", "model", "unit"])
CALL_ERRORS = Counter("hookflash_errors", "Errors in calls.", ["source"])
WEBHOOK_ATTEMPTS = Counter("hookflash_webhook_attempts", "End-of-call webhook requests.", ["outcome"])

USAGE_UNITS = ("input_tokens", "output_tokens", "characters", "audio_seconds")
WAIT_START_STATUSES = ("queued", "requeued")
WAIT_END_STATUSES = ("connected", "abandoned", "unanswered", "taken_over", "handed_back", "failed")


class CallMetrics:
    """The `CallObserver` that updates the metrics from the events of one call."""

    def __init__(self, line_kind: str) -> None:
        self._agent_name = ""
        self._queue_name: str | None = None
        self._started_at = time.monotonic()
        STARTED_CALLS.labels(line_kind).inc()
        ACTIVE_CALLS.inc()

    def add(self, event: Event) -> None:
        match event:
            case UsageEvent(agent=agent, kind=kind, model=model):
                MODEL_REQUESTS.labels(agent, kind, model).inc()
                for unit in USAGE_UNITS:
                    if (amount := getattr(event, unit)) > 0:
                        MODEL_USAGE.labels(agent, kind, model, unit).inc(amount)
            case UserEvent():
                USER_TURNS.labels(self._agent_name).inc()
            case TimingEvent():
                RESPONSE_LATENCY.labels(event.agent).observe(event.total_ms / 1000)
                for stage, duration_ms in get_stage_durations_ms(event).items():
                    STAGE_LATENCY.labels(stage).observe(duration_ms / 1000)
            case AgentEvent():
                self._agent_name = event.agent
            case HandoffCompletedEvent(to=target, outcome=outcome):
                # The target of a rejected handoff can be arbitrary LLM output.
                target_label = "" if outcome == "rejected" else target
                HANDOFF_DURATION.labels(target_label, outcome).observe(event.duration_ms / 1000)
            case ToolEvent():
                tool_outcome = "error" if event.is_error else "ok"
                TOOL_DURATION.labels(event.agent, tool_outcome).observe(event.duration_ms / 1000)
            case EscalationEvent():
                self._record_escalation(event)
            case ErrorEvent():
                CALL_ERRORS.labels(event.source).inc()

    def end(self, reason: str) -> None:
        self._set_current_queue(None)
        ACTIVE_CALLS.dec()
        CALL_DURATION.observe(time.monotonic() - self._started_at)

    def _record_escalation(self, event: EscalationEvent) -> None:
        ESCALATION_EVENTS.labels(event.status).inc()
        if event.status in WAIT_START_STATUSES:
            self._set_current_queue(event.queue)
        elif event.status in WAIT_END_STATUSES:
            self._set_current_queue(None)
            if "waitMs" in event.detail:
                QUEUE_WAIT_DURATION.labels(event.queue, event.status).observe(event.detail["waitMs"] / 1000)

    def _set_current_queue(self, queue_name: str | None) -> None:
        if self._queue_name is not None:
            WAITING_CALLS.labels(self._queue_name).dec()
        if queue_name is not None:
            WAITING_CALLS.labels(queue_name).inc()
        self._queue_name = queue_name
