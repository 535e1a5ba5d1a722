"""Requests and responses between workers, sent through a database table."""

import asyncio
import logging
import uuid
from collections.abc import Awaitable, Callable
from typing import Any, Self

from hookflash.desk.errors import ActionError, log_task_error
from hookflash.store import desk_queries
from hookflash.store.errors import StoreError
from hookflash.store.store import Store
from hookflash.tasks import TaskSet

logger = logging.getLogger(__name__)

POLL_TASK_NAME = "polling for worker messages"
POLL_INTERVAL_SECONDS = 0.1
SINGLE_WORKER_POLL_INTERVAL_SECONDS = 1.0
RESPONSE_TIMEOUT_SECONDS = 15.0

JsonObject = dict[str, Any]


class WorkerRpc:
    """Polls for this worker's messages while its context is open. Each message is handled at most once."""

    def __init__(self, store: Store, handle_request: Callable[[JsonObject], Awaitable[JsonObject]]) -> None:
        self._store = store
        self._handle_request = handle_request
        self._tasks = TaskSet(log_task_error)
        self._pending_responses: dict[str, asyncio.Future[JsonObject]] = {}

    async def __aenter__(self) -> Self:
        self._tasks.spawn(self._poll_messages())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._tasks.aclose()

    async def send_request(self, worker_id: str, request: JsonObject) -> JsonObject:
        """Return the result of `request` on the worker `worker_id`, or raise its `ActionError`."""
        request_id = uuid.uuid4().hex
        pending_response = self._pending_responses[request_id] = asyncio.get_running_loop().create_future()
        message = {"id": request_id, "from": self._store.worker_id, "request": request}
        try:
            await self._send_message(request_id, worker_id, message)
            response = await asyncio.wait_for(pending_response, RESPONSE_TIMEOUT_SECONDS)
        except TimeoutError:
            self._store.enqueue_write(desk_queries.DELETE_MESSAGE, {"message_id": request_id})
            raise ActionError(
                f"the worker that has this call did not answer within {RESPONSE_TIMEOUT_SECONDS:g} s"
            ) from None
        finally:
            del self._pending_responses[request_id]
        if "error" in response:
            raise ActionError(response["error"], response["status"])
        return dict(response["result"])

    async def _send_message(self, message_id: str, worker_id: str, message: JsonObject) -> None:
        await self._store.write(
            lambda connection: desk_queries.insert_message(connection, message_id, worker_id, message)
        )

    async def _poll_messages(self) -> None:
        """Poll until cancelled. The interval depends on whether other workers are registered."""
        store, worker_id = self._store, self._store.worker_id
        while True:
            has_peers = False
            with store.task_health.track_run(POLL_TASK_NAME, (StoreError,)):
                has_messages, has_peers = await store.read(
                    lambda connection: desk_queries.check_messages_and_peers(connection, worker_id)
                )
                if has_messages:
                    messages = await store.write(
                        lambda connection: desk_queries.pop_messages(connection, worker_id)
                    )
                    for message in messages:
                        self._dispatch_message(message)
            await asyncio.sleep(POLL_INTERVAL_SECONDS if has_peers else SINGLE_WORKER_POLL_INTERVAL_SECONDS)

    def _dispatch_message(self, message: Any) -> None:
        match message:
            case {"id": str(), "from": str(), "request": _}:
                self._tasks.spawn(self._serve_request(message))
            case {"id": str(), "result": dict()} | {"id": str(), "error": str(), "status": int()}:
                if (pending := self._pending_responses.get(message["id"])) is not None and not pending.done():
                    pending.set_result(message)
            case _:
                logger.error("discarded a worker message in an unknown format; check the workers' versions")

    async def _serve_request(self, message: JsonObject) -> None:
        response: JsonObject = {"id": message["id"]}
        try:
            response["result"] = await self._handle_request(message["request"])
        except ActionError as error:
            response |= {"error": str(error), "status": error.status}
        except Exception:
            logger.exception("an action from the worker %s failed", message["from"])
            response |= {"error": "the action failed; see the worker's log", "status": 500}
        await self._send_message(uuid.uuid4().hex, message["from"], response)
