"""Two workers and a web node on one PostgreSQL."""

import asyncio
from itertools import starmap

import aiohttp
import pytest

from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from hookflash.tasks import run_periodically
from tests.fleet.project import BILLING_HZ, FRONT_DESK_HZ, HUMAN_AGENT_NUMBER, PROJECT_PATH
from tests.support.auth import create_auth_headers
from tests.support.polling import wait_until
from tests.support.tone_analysis import generate_tone, measure_tone_seconds

pytestmark = [pytest.mark.realtime, pytest.mark.cpu_heavy]

ON_DUTY = {"onDuty": True, "skills": [], "queues": []}


async def create_supervisor_headers(database_url):
    async with Store(StoreSettings(database_url=database_url)) as store:
        return await create_auth_headers(store, "dana", "supervisor")


async def assert_two_way_audio(socket, caller):
    """Send tones until the human agent and the caller have each received the other's."""
    received_audio = bytearray()
    await caller.send_audio(generate_tone(2000, 25))
    async with asyncio.timeout(60):
        async for message in socket:
            if message.type is aiohttp.WSMsgType.BINARY:
                received_audio += message.data
                await socket.send_bytes(generate_tone(2500, len(message.data) / 32_000))
            if (
                measure_tone_seconds(2000, received_audio[-32_000:]) > 0.1
                and measure_tone_seconds(2500, caller.received_audio[-32_000:]) > 0.1
            ):
                return
    raise AssertionError("the leg closed")


async def wait_for_new_worker_audio(phone, voice):
    joined = asyncio.Event()
    phone.room.on("track_subscribed", lambda *_: (phone.received_audio.clear(), joined.set()))
    await wait_until(
        lambda: joined.is_set() and measure_tone_seconds(voice, phone.received_audio), timeout=90
    )


async def test_the_console_and_the_callers_outlive_a_worker(
    start_command, callers, optional_fake_livekit, postgres_url
):
    shared = {"HOOKFLASH_DATABASE_URL": postgres_url, "HOOKFLASH_WORKER_TIMEOUT": "5"}
    killed_worker = await start_command("worker", PROJECT_PATH, **shared, HOOKFLASH_MAX_CALLS="3")
    node = await start_command("serve", PROJECT_PATH, "--livekit", **shared)
    await asyncio.gather(killed_worker.wait_until_ready(), node.wait_until_ready())
    headers = await create_supervisor_headers(postgres_url)

    async def call_and_press(number, key):
        phone = await callers.place_call(phone=True, attributes={"sip.phoneNumber": number})
        await wait_until(lambda: phone.loud_packet_times)
        await phone.send_dtmf(key)
        return phone

    async with (
        aiohttp.ClientSession(node.url, headers=headers, raise_for_status=True) as console,
        run_periodically("staying on duty", 2, lambda: console.put("/api/live/duty", json=ON_DUTY)),
    ):

        async def request_json(method, path, **body):
            async with console.request(method, path, json=body if method != "GET" else None) as response:
                return await response.json()

        async def get_queue_if_length(count):
            cards = (await request_json("GET", "/api/live"))["waiting"]
            return len(cards) == count and {card["number"]: card for card in cards}

        await request_json("PUT", "/api/live/duty", **ON_DUTY)
        keys_by_number = {"+14155550121": "0", "+14155550122": "1", "+14155550123": "9"}
        queued, in_billing, in_warm_transfer = await asyncio.gather(
            *starmap(call_and_press, keys_by_number.items())
        )
        surviving_worker = await start_command("worker", PROJECT_PATH, **shared)
        human = optional_fake_livekit and await optional_fake_livekit.pick_up(HUMAN_AGENT_NUMBER)
        await surviving_worker.wait_until_ready()
        unaffected_caller = await call_and_press("+14155550124", "0")
        before = await wait_until(lambda: get_queue_if_length(3))
        assert len({card["worker"] for card in before.values()}) == 2
        await wait_until(lambda: measure_tone_seconds(BILLING_HZ, in_billing.received_audio))

        expected_voices = {queued: FRONT_DESK_HZ, in_billing: BILLING_HZ, in_warm_transfer: FRONT_DESK_HZ}
        resumed = asyncio.gather(*starmap(wait_for_new_worker_audio, expected_voices.items()))
        killed_worker.process.kill()
        card = before["+14155550124"]

        async def get_queue_if_recovered():
            cards = await get_queue_if_length(3)
            return cards and all(other["worker"] == card["worker"] for other in cards.values()) and cards

        # The queued callers keep their positions.
        after = await wait_until(get_queue_if_recovered)
        assert [(number, after[number]["position"]) for number in before] == [
            (number, before[number]["position"]) for number in before
        ]
        assert {
            call["number"] for call in (await request_json("GET", "/api/calls?status=cut"))["calls"]
        } == set(keys_by_number)

        # Each caller resumes with the same agent, and the leg of the warm transfer is hung up.
        await resumed
        assert measure_tone_seconds(FRONT_DESK_HZ, in_billing.received_audio) == 0
        await in_billing.send_dtmf("#")
        await wait_until(lambda: in_billing.disconnected and (not human or human.disconnected))

        leg = (await request_json("POST", f"/api/live/calls/{card['id']}/accept"))["leg"]
        async with console.ws_connect(leg["path"]) as socket:
            await assert_two_way_audio(socket, unaffected_caller)
            await request_json("POST", f"/api/live/calls/{card['id']}/hand_back", agent="billing")
            async with asyncio.timeout(60):
                async for _ in socket:
                    pass
        await wait_until(lambda: measure_tone_seconds(BILLING_HZ, unaffected_caller.received_audio))

        await request_json("POST", f"/api/live/calls/{card['id']}/end")
        await wait_until(lambda: unaffected_caller.disconnected)
