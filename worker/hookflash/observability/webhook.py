"""Posts the signed record of each ended call to the webhook URL, with at-least-once delivery."""

import asyncio
import hashlib
import hmac
import json
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import aiohttp
from sqlalchemy import Connection

from hookflash.observability.metrics import WEBHOOK_ATTEMPTS
from hookflash.store import webhook_outbox
from hookflash.store.errors import NotFoundError, StoreError
from hookflash.store.history import get_call_record
from hookflash.store.store import Store
from hookflash.tasks import run_periodically

logger = logging.getLogger(__name__)

RETRY_DELAYS_SECONDS = (2, 10, 60, 300, 1800, 3600, 3 * 3600, 8 * 3600, 12 * 3600)
POLL_INTERVAL_SECONDS = 0.5
REQUEST_TIMEOUT_SECONDS = 10
SHUTDOWN_TIMEOUT_SECONDS = 3
MAX_CONCURRENT_DELIVERIES = 16


def compute_signature(secret: str, timestamp: int, body: bytes) -> str:
    mac = hmac.new(secret.encode(), b"%d." % timestamp + body, hashlib.sha256)
    return f"t={timestamp},v1={mac.hexdigest()}"


def build_request_body(connection: Connection, call_id: str) -> bytes:
    return json.dumps({"type": "call.ended", **get_call_record(connection, call_id)}).encode()


class WebhookSender:
    def __init__(self, store: Store, http_session: aiohttp.ClientSession, url: str, secret: str) -> None:
        self._store = store
        self._http_session = http_session
        self._url = url
        self._secret = secret

    async def send_due_webhooks(self) -> None:
        list_due = partial(webhook_outbox.list_due_deliveries, limit=MAX_CONCURRENT_DELIVERIES)
        while call_ids := await self._store.read(list_due):
            for error in await asyncio.gather(*map(self._send_webhook, call_ids), return_exceptions=True):
                # `NotFoundError` means that the call was deleted after its delivery was listed.
                if error is not None and not isinstance(error, NotFoundError):
                    raise error

    async def _send_webhook(self, call_id: str) -> None:
        store = self._store
        attempt = await store.write(
            partial(webhook_outbox.claim_delivery, call_id=call_id, seconds=2 * REQUEST_TIMEOUT_SECONDS)
        )
        if attempt is None:
            return
        error = await self._post_body(await store.read(partial(build_request_body, call_id=call_id)))
        if error and attempt <= len(RETRY_DELAYS_SECONDS):
            delay = RETRY_DELAYS_SECONDS[attempt - 1]
            WEBHOOK_ATTEMPTS.labels("retried").inc()
            logger.warning("the webhook for call %s failed (%s); retrying in %d s", call_id, error, delay)
            await store.write(partial(webhook_outbox.postpone_delivery, call_id=call_id, seconds=delay))
            return
        if error:
            logger.error("the webhook for call %s failed %d times (%s); giving up", call_id, attempt, error)
        WEBHOOK_ATTEMPTS.labels("given_up" if error else "delivered").inc()
        await store.write(partial(webhook_outbox.delete_delivery, call_id=call_id))

    async def _post_body(self, body: bytes) -> str | None:
        """Return None on success, else an error description without the URL, which may contain a secret."""
        headers = {
            "Content-Type": "application/json",
            "Hookflash-Signature": compute_signature(self._secret, int(time.time()), body),
        }
        try:
            request = self._http_session.post(self._url, data=body, headers=headers, allow_redirects=False)
            async with request as response:
                return None if 200 <= response.status < 300 else f"status {response.status}"
        except (aiohttp.ClientError, TimeoutError) as error:
            return type(error).__name__


@asynccontextmanager
async def run_webhook_sender(store: Store) -> AsyncIterator[None]:
    """Send webhooks until the context exits. Does nothing if no webhook is configured."""
    url, secret = store.settings.webhook_url, store.settings.webhook_secret
    if url is None or secret is None:
        yield
        return
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=REQUEST_TIMEOUT_SECONDS)) as session:
        sender = WebhookSender(store, session, str(url), secret.get_secret_value())
        async with run_periodically(
            "sending webhooks", POLL_INTERVAL_SECONDS, sender.send_due_webhooks, expected_errors=(StoreError,)
        ):
            yield
        with suppress(TimeoutError, StoreError):  # the remaining deliveries are sent after the next start
            async with asyncio.timeout(SHUTDOWN_TIMEOUT_SECONDS):
                await store.flush()
                await sender.send_due_webhooks()
