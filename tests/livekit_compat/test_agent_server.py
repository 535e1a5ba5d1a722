"""Contract tests for the environment variables and log messages of livekit-agents' job threads."""

import ast
import inspect
import logging
import os

import pytest
from livekit.agents.ipc import _preload, job_proc_lazy_main, job_thread_executor, proc_pool
from livekit.agents.log import logger as livekit_logger
from livekit.agents.telemetry.loop_monitor import LoopMonitorThresholds

from hookflash.livekit_compat.agent_server import (
    IDLE_JOB_THREAD_WARNING_PREFIXES,
    configure_idle_job_threads,
    should_log_record,
)


@pytest.fixture(autouse=True)
def restore_log_filters(monkeypatch):
    filters = [log_filter for log_filter in livekit_logger.filters if log_filter is not should_log_record]
    monkeypatch.setattr(livekit_logger, "filters", filters)


def list_warning_messages(*modules):
    """Return the literal first argument of each `logger.warning` call in `modules`."""
    return [
        node.args[0].value
        for module in modules
        for node in ast.walk(ast.parse(inspect.getsource(module)))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) == "logger.warning"
        and isinstance(node.args[0], ast.Constant)
    ]


def test_each_prefix_suppresses_exactly_one_livekit_warning(caplog):
    messages = list_warning_messages(job_proc_lazy_main, job_thread_executor, proc_pool)
    configure_idle_job_threads()
    with caplog.at_level(logging.WARNING, livekit_logger.name):
        for message in messages:
            livekit_logger.warning(message)

    suppressed = [message for message in messages if message not in caplog.messages]
    assert len(suppressed) == len(IDLE_JOB_THREAD_WARNING_PREFIXES) < len(messages)
    for prefix in IDLE_JOB_THREAD_WARNING_PREFIXES:
        assert any(message.startswith(prefix) for message in suppressed), prefix


def test_environment_disables_the_event_loop_watchdog():
    assert LoopMonitorThresholds.from_env() is not None
    configure_idle_job_threads()
    assert LoopMonitorThresholds.from_env() is None


def test_environment_disables_model_preloading():
    configure_idle_job_threads()
    assert os.environ[_preload.ENV_PRELOAD_LOCAL_INFERENCE] == "0"
    assert _preload._local_inference_models() is False
