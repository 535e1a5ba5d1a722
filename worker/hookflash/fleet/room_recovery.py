"""Recovers the rooms of a failed worker: a room with a phone is dispatched again, and others are deleted."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from livekit import api

from hookflash.lines.room.server import (
    API_ERRORS,
    API_TIMEOUT_SECONDS,
    WORKER_IDENTITY_PREFIX,
    LiveKitServer,
    is_not_found,
)
from hookflash.store.errors import StoreError
from hookflash.store.maintenance import HEARTBEATS_PER_TIMEOUT
from hookflash.store.rooms import StoredRooms
from hookflash.store.store import Store
from hookflash.tasks import run_periodically

logger = logging.getLogger(__name__)

RETRY_INTERVAL_SECONDS = 10
"""Equal to LiveKit's timeout for a worker to accept a job."""
MAX_REDISPATCH_COUNT = 2
"""Limits a caller's silence when no worker is available, and the number of workers that a call can crash."""


@asynccontextmanager
async def run_room_recovery(store: Store | None, server: LiveKitServer) -> AsyncIterator[None]:
    """Register this worker's rooms in `store`, and recover the rooms of workers whose heartbeat expired."""
    if store is None:
        yield
        return
    registry = server.room_registry = StoredRooms(store)

    async def recover_orphaned_rooms() -> None:
        room_names = await registry.claim_orphaned_rooms(RETRY_INTERVAL_SECONDS)
        await asyncio.gather(*(_recover_room(room_name, server) for room_name in room_names))

    interval = store.settings.worker_timeout / HEARTBEATS_PER_TIMEOUT
    async with run_periodically(
        "recovering orphaned rooms",
        interval,
        recover_orphaned_rooms,
        expected_errors=(StoreError,),
        health=store.task_health,
    ):
        yield


async def _recover_room(room_name: str, server: LiveKitServer) -> None:
    try:
        async with asyncio.timeout(API_TIMEOUT_SECONDS):
            response = await server.api.room.list_participants(api.ListParticipantsRequest(room=room_name))
            participants = response.participants
            if any(participant.identity.startswith(WORKER_IDENTITY_PREFIX) for participant in participants):
                return  # the call continues: the worker may have lost only its database connection
            has_phone = any(participant.kind == api.ParticipantInfo.SIP for participant in participants)
            if has_phone and await _redispatch_room(room_name, server):
                return
    except API_ERRORS as error:
        if not is_not_found(error):
            logger.warning("could not recover the orphaned room %s: %r", room_name, error)
            return
    await server.delete_room(room_name)


async def _redispatch_room(room_name: str, server: LiveKitServer) -> bool:
    """Return False if the limit is reached, or if the room had no dispatch, as in a warm transfer."""
    all_dispatches = await server.api.agent_dispatch.list_dispatch(room_name)
    dispatches = [
        dispatch for dispatch in all_dispatches if dispatch.agent_name == server.settings.agent_name
    ]
    if not 0 < len(dispatches) <= MAX_REDISPATCH_COUNT:
        return False
    # The metadata is valid JSON, because the failed worker parsed it before joining the room.
    metadata = json.loads(dispatches[0].metadata or "{}")
    metadata.pop("to", None)  # the dialed phone is already in the room
    logger.warning("the worker of the room %s has failed; dispatching another", room_name)
    await server.dispatch_agent(room_name, metadata)
    return True
