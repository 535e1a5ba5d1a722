"""The LiveKit server's settings, access tokens and API."""

import asyncio
import atexit
import json
import logging
import time
from collections.abc import Coroutine, Mapping
from datetime import timedelta
from typing import Annotated, Any, Protocol, Self

import aiohttp
from livekit import api, rtc
from pydantic import AfterValidator, Field, NonNegativeInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict
from yarl import URL

from hookflash.settings import read_settings

logger = logging.getLogger(__name__)

API_ERRORS = (api.ServerError, aiohttp.ClientError, TimeoutError)
API_TIMEOUT_SECONDS = 10
"""The SDK has a timeout only for the requests that dial a phone."""
TOKEN_TTL = timedelta(seconds=60)
"""A token is needed only to join. The server refreshes it for a connected participant."""
MAX_CONCURRENT_JOINS = 4
"""Each new connection makes all other connecting ones gather ICE candidates again."""
SLOW_JOIN_SECONDS = 1
"""After this long, a join releases `join_semaphore` and continues."""
WORKER_IDENTITY_PREFIX = "hookflash"
"""The prefix of a worker's participant identity."""

# The process aborts if one of the SDK's threads is still calling into Python when the interpreter ends.
# This is registered before the SDK's first use, so it runs after the SDK has stopped making new calls.
atexit.register(time.sleep, 0.2)


def _parse_socket_url(value: str) -> str:
    url = URL(value)
    if url.scheme not in ("ws", "wss", "http", "https") or not url.host:
        raise ValueError("it must look like wss://livekit.example.com")
    return str(url.with_scheme(url.scheme.replace("http", "ws")))


SocketUrl = Annotated[str, AfterValidator(_parse_socket_url)]


class LiveKitSettings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True)

    url: SocketUrl = Field(alias="LIVEKIT_URL")
    api_key: str = Field(alias="LIVEKIT_API_KEY")
    api_secret: SecretStr = Field(alias="LIVEKIT_API_SECRET")
    agent_name: str = Field("hookflash", alias="LIVEKIT_AGENT_NAME", min_length=1)
    """Never empty: LiveKit dispatches an unnamed agent to every room, including a human agent's."""
    public_url: SocketUrl | None = Field(None, alias="HOOKFLASH_LIVEKIT_PUBLIC_URL")
    trunk_id: str | None = Field(None, alias="HOOKFLASH_LIVEKIT_TRUNK_ID")
    retries: NonNegativeInt = Field(8, alias="HOOKFLASH_LIVEKIT_RETRIES")


class RoomRegistry(Protocol):
    """Records the rooms that this process must delete, so that other workers can recover them."""

    def register_room(self, room: str) -> None: ...

    def unregister_room(self, room: str) -> None: ...


def is_not_found(error: Exception) -> bool:
    return isinstance(error, api.ServerError) and error.code == api.ServerErrorCode.NOT_FOUND


class LiveKitServer:
    """Enter it before joining a room. Exiting waits for the rooms that are still closing."""

    api: api.LiveKitAPI

    def __init__(self, settings: LiveKitSettings | None = None) -> None:
        self.settings = settings or read_settings(LiveKitSettings)
        self.room_registry: RoomRegistry | None = None
        self.join_semaphore = asyncio.Semaphore(MAX_CONCURRENT_JOINS)
        self.source_pool: list[rtc.AudioSource] = []
        self._protected_tasks: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        # A ringing call holds a connection, so a connection limit would limit concurrent calls.
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        # Failover repeats a request in another region, which could dial a number twice.
        self.api = api.LiveKitAPI(self.settings.url, *self._credentials, session=self._http, failover=False)
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._protected_tasks:
            await asyncio.wait(self._protected_tasks)
        for source in self.source_pool:
            await source.aclose()
        await self._http.close()

    @property
    def _credentials(self) -> tuple[str, str]:
        return self.settings.api_key, self.settings.api_secret.get_secret_value()

    def create_token(self, room: str, identity: str = WORKER_IDENTITY_PREFIX) -> str:
        """Return a token with which `identity` can only subscribe and publish audio and data in `room`."""
        grants = api.VideoGrants(
            room_join=True, room=room, can_publish_sources=["microphone"], can_update_own_metadata=False
        )
        token = api.AccessToken(*self._credentials).with_identity(identity).with_grants(grants)
        return token.with_ttl(TOKEN_TTL).to_jwt()

    def spawn_protected(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run `coroutine`, which must have a timeout, to completion even if its caller is cancelled."""
        task = asyncio.create_task(coroutine)
        self._protected_tasks.add(task)
        task.add_done_callback(self._protected_tasks.discard)
        return task

    async def dispatch_agent(self, room: str, metadata: Mapping[str, object]) -> None:
        """Request a worker for `room`, which is created if necessary. Raises one of `API_ERRORS`."""
        request = api.CreateAgentDispatchRequest(
            room=room, agent_name=self.settings.agent_name, metadata=json.dumps(metadata)
        )
        async with asyncio.timeout(API_TIMEOUT_SECONDS):
            await self.api.agent_dispatch.create_dispatch(request)

    async def delete_room(self, room: str) -> None:
        """Delete `room`. This disconnects all participants and hangs up their phones."""
        try:
            async with asyncio.timeout(API_TIMEOUT_SECONDS):
                await self.api.room.delete_room(api.DeleteRoomRequest(room=room))
        except API_ERRORS as error:
            if not is_not_found(error):
                logger.warning("could not delete the room %s: %r", room, error)
                return
        if self.room_registry is not None:
            self.room_registry.unregister_room(room)
