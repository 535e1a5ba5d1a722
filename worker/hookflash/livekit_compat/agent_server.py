"""The undocumented behavior of `AgentServer` that the LiveKit worker depends on."""

import logging
import os

from livekit.agents import AgentServer

RETRIES_EXHAUSTED_ERROR = RuntimeError
"""The exception type that `AgentServer.run` raises after `max_retry` failed connection attempts."""

IDLE_JOB_THREAD_ENVIRONMENT = {
    # Disables loading 244 MB of model weights that no job thread uses.
    "LIVEKIT_AGENTS_PRELOAD_LOCAL_INFERENCE": "0",
    # Disables a watchdog that wakes each job thread 50 times a second.
    "LIVEKIT_AGENTS_LOOP_BLOCK_WARN_MS": "0",
}
IDLE_JOB_THREAD_WARNING_PREFIXES = (
    "The job task completed without",
    "no warmed process",
    "job executor is unresponsive",
)
"""Warnings of the `livekit.agents` logger that are expected when job threads do no work."""


def configure_idle_job_threads() -> None:
    """Configure livekit-agents, process-wide, for job threads that neither join a room nor run a model."""
    for name, value in IDLE_JOB_THREAD_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    logging.getLogger("livekit.agents").addFilter(should_log_record)


def should_log_record(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith(IDLE_JOB_THREAD_WARNING_PREFIXES)


def restore_livekit_url_on_start(agent_server: AgentServer, livekit_url: str) -> None:
    """Reset `LIVEKIT_URL` to `livekit_url` after `AgentServer.run` has overwritten it with its `ws_url`.

    Plugins and project code read the variable, and must not get the address of the protocol proxy.
    """
    agent_server.on("worker_started", lambda: os.environ.update(LIVEKIT_URL=livekit_url))
