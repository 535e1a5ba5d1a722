"""Fixtures for tests that need a LiveKit server: the fake, or the one that LIVEKIT_URL names."""

import asyncio
import secrets

import aiohttp
import pytest
from livekit import api

from hookflash.lines.room.server import LiveKitServer, LiveKitSettings
from tests.support.fake_livekit.client import FakeLiveKitClient
from tests.support.remote_participant import (
    PHONE_ATTRIBUTES,
    RemoteParticipant,
    create_room_token,
    dispatch_agent,
)


@pytest.fixture
def livekit_environment(livekit_address):
    """Gives each test a unique agent name, so that it receives no other test's dispatches."""
    return livekit_address | {
        "LIVEKIT_AGENT_NAME": f"test-{secrets.token_hex(4)}",
        "HOOKFLASH_LIVEKIT_TRUNK_ID": "ST_test",
    }


@pytest.fixture
async def livekit(livekit_environment):
    async with LiveKitServer(LiveKitSettings(**livekit_environment)) as server:
        yield server


class ParticipantFactory:
    def __init__(self, server):
        self.server = server
        self.joined = []

    async def join(self, token, **options):
        participant = RemoteParticipant(**options)
        self.joined.append(participant)
        return await participant.join(self.server.settings.url, token)

    async def join_room(self, room, *, phone=False, attributes=None, **options):
        attributes = (PHONE_ATTRIBUTES if phone else {}) | (attributes or {})
        token = create_room_token(
            self.server, room, kind="sip" if phone else "standard", attributes=attributes
        )
        return await self.join(token, **options)

    async def place_call(self, metadata=None, **options):
        """Join a new room and then dispatch an agent to it, in the order of an inbound SIP call."""
        room = f"test-{secrets.token_hex(6)}"
        participant = await self.join_room(room, **options)
        await dispatch_agent(self.server, room, **metadata or {})
        return participant

    async def room_exists(self, name):
        return bool((await self.server.api.room.list_rooms(api.ListRoomsRequest(names=[name]))).rooms)


@pytest.fixture
async def callers(livekit):
    callers = ParticipantFactory(livekit)
    yield callers
    await asyncio.gather(*(participant.hang_up() for participant in callers.joined))


@pytest.fixture
async def optional_fake_livekit(livekit, callers, shell_settings):
    async with aiohttp.ClientSession(livekit.settings.url.replace("ws", "http", 1)) as client:
        yield None if "LIVEKIT_URL" in shell_settings else FakeLiveKitClient(client, callers)


@pytest.fixture
def fake_livekit(optional_fake_livekit):
    return optional_fake_livekit or pytest.skip("needs the control API of the fake LiveKit server")
