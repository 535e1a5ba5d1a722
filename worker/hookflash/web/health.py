"""Liveness, readiness and Prometheus metrics."""

from __future__ import annotations

import asyncio
import hmac
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from aiohttp import hdrs, web
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from hookflash.desk.control.worker_rpc import POLL_TASK_NAME
from hookflash.settings import read_settings
from hookflash.store.digest import hash_secret
from hookflash.store.errors import StoreError
from hookflash.store.maintenance import is_store_failing
from hookflash.store.settings import StoreSettings
from hookflash.web.client_address import PROXY_HEADERS
from hookflash.web.console.auth import get_bearer_token
from hookflash.web.console.requests import create_json_error

if TYPE_CHECKING:
    from hookflash.desk.host import CallHost

LOOPBACK_ADDRESSES = ("127.0.0.1", "::1")


class HostCollector(Collector):
    """Collects the metrics that are read from the host at scrape time."""

    def __init__(self, host: CallHost) -> None:
        self._host = host

    def collect(self) -> Iterator[Metric]:
        host = self._host
        yield GaugeMetricFamily("hookflash_load", "From 0 (idle) to 1 (taking no calls).", host.load)
        yield GaugeMetricFamily("hookflash_max_calls", "Calls that this worker may hold.", host.max_calls)
        if host.store is not None:
            writer = host.store.writer
            yield GaugeMetricFamily(
                "hookflash_store_up", "0 while writes fail.", not is_store_failing(host.store)
            )
            yield GaugeMetricFamily("hookflash_store_backlog", "Writes held in memory.", writer.backlog_size)
            yield CounterMetricFamily(
                "hookflash_store_dropped", "Writes that were lost.", writer.dropped_count
            )


def _list_failing_tasks(host: CallHost) -> list[str]:
    """Return the background tasks that are failing for a reason other than a store outage."""
    errors = host.store.task_health.errors if host.store else {}
    return sorted(name for name, error in errors.items() if not isinstance(error, StoreError))


def _is_scrape_authorized(request: web.Request, settings: StoreSettings) -> bool:
    if settings.metrics_token is None:
        return request.remote in LOOPBACK_ADDRESSES and not any(
            name in request.headers for name in PROXY_HEADERS
        )
    expected = settings.metrics_token.get_secret_value()
    return hmac.compare_digest(hash_secret(get_bearer_token(request) or ""), hash_secret(expected))


def add_routes(
    app: web.Application, host: CallHost, *, is_connected: Callable[[], bool] = lambda: True
) -> None:
    """Add the health routes. `is_connected` returns False while the call source, such as LiveKit, is down."""
    settings = host.store.settings if host.store else read_settings(StoreSettings)
    registry = CollectorRegistry()
    registry.register(REGISTRY)
    registry.register(HostCollector(host))

    async def get_liveness(request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def get_readiness(request: web.Request) -> web.Response:
        """A store failure does not affect readiness: it affects all workers, and calls work without it."""
        store_status = "none" if host.store is None else "failing" if is_store_failing(host.store) else "ok"
        reason: str | None = host.refusal_reason or (None if is_connected() else "reconnecting")
        failing_tasks = _list_failing_tasks(host)
        if reason is None and POLL_TASK_NAME in failing_tasks:
            reason = "degraded"  # no console on another node can accept or control this worker's calls
        body: dict[str, object] = {"status": reason or "ready", "store": store_status}
        if failing_tasks:
            body["failingTasks"] = failing_tasks
        return web.json_response(body, status=503 if reason else 200)

    async def get_metrics(request: web.Request) -> web.Response:
        if not _is_scrape_authorized(request, settings):
            raise create_json_error(
                web.HTTPUnauthorized, "Set HOOKFLASH_METRICS_TOKEN and send it as a bearer token."
            )
        body = await asyncio.to_thread(generate_latest, registry)
        return web.Response(body=body, headers={hdrs.CONTENT_TYPE: CONTENT_TYPE_LATEST})

    app.add_routes(
        [
            web.get("/healthz", get_liveness),
            web.get("/readyz", get_readiness),
            web.get("/metrics", get_metrics),
        ]
    )
