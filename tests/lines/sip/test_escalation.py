"""Escalation of a SIP caller to a human agent on another sipp or in the console."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from aiohttp.test_utils import TestClient, TestServer

from hookflash import Agent, App, Escalate, Queue
from hookflash.store.store import Store
from hookflash.web.app import create_app
from hookflash.web.console.auth import create_first_login_link
from tests.support.auth import create_auth_headers
from tests.support.browser import (
    RAW_MICROPHONE_SCRIPT,
    get_button,
    go_on_duty,
    launch_chromium,
    wait_for_tone_playback,
)
from tests.support.polling import wait_until
from tests.support.sip import scenarios as sip
from tests.support.sip.harness import AGENT_VOICE_HZ, TONE_MODELS, open_sip_host
from tests.support.tone_analysis import generate_tone, measure_tone_seconds, write_wav

pytestmark = pytest.mark.realtime

CALLER_HZ, HUMAN_HZ = 1700, 2300


@asynccontextmanager
async def open_escalation_host(*human_phones):
    escalation = Escalate(when='key == "0"', queue="support", reason="pressed zero")
    agent = Agent(name="front_desk", greeting="Hello.", escalations=[escalation])
    app = App(agent, queues=[Queue("support", phones=[phone.uri for phone in human_phones])])
    async with Store() as store, open_sip_host(app, store=store, **TONE_MODELS) as sip_host:
        yield sip_host


async def call_and_escalate(sip_host, caller, then=None):
    events = await sip_host.receive_call(caller, then)
    await events.wait_for_utterance("Hello")
    await caller.rtp.send_dtmf("0")
    return events


async def repeat_until(condition, action):
    async with asyncio.timeout(30):
        while not condition():
            await action()


def create_tone_sender(sipp, frequency_hz):
    return lambda: sipp.rtp.send_audio(generate_tone(frequency_hz, 0.2, 8000))


def create_tone_detector(sipp, frequency_hz):
    return lambda: measure_tone_seconds(frequency_hz, sipp.rtp.received_audio, 8000) >= 0.1


async def test_a_warm_transfer_is_briefed_and_connects_on_key_1(new_sipp):
    caller, busy, human = await new_sipp(), await new_sipp(), await new_sipp()
    await busy.listen(sip.expect_invite() + sip.reject_call("486 Busy Here"))
    await human.listen(sip.expect_invite() + sip.answer_call() + sip.expect_bye())
    async with open_escalation_host(busy, human) as sip_host:
        events = await call_and_escalate(sip_host, caller, sip.wait_for_trigger("bye") + sip.hang_up())
        await wait_until(create_tone_detector(human, AGENT_VOICE_HZ))
        await asyncio.gather(create_tone_sender(caller, CALLER_HZ)(), create_tone_sender(human, HUMAN_HZ)())
        await asyncio.sleep(0.3)
        assert not create_tone_detector(human, CALLER_HZ)() and not create_tone_detector(caller, HUMAN_HZ)()

        await human.rtp.send_dtmf("5")  # starts the briefing
        await human.rtp.send_dtmf("1")
        await events.wait_for_escalation_status("connected")
        await repeat_until(create_tone_detector(human, CALLER_HZ), create_tone_sender(caller, CALLER_HZ))
        await repeat_until(create_tone_detector(caller, HUMAN_HZ), create_tone_sender(human, HUMAN_HZ))
        await caller.send_trigger("bye")
        await human.assert_finished()
    await busy.assert_finished()


async def test_the_ringing_stops_when_the_caller_hangs_up(new_sipp):
    caller, human = await new_sipp(), await new_sipp()
    await human.listen(sip.expect_invite() + sip.ring_until_cancelled())
    async with open_escalation_host(human) as sip_host:
        await call_and_escalate(sip_host, caller, sip.wait_for_trigger("bye") + sip.hang_up())
        await wait_until(lambda: "180 Ringing" in human.messages)
        await caller.send_trigger("bye")
        await human.assert_finished()


async def test_a_human_agent_on_the_console_socket_is_bridged_to_the_caller(sipp):
    async with open_escalation_host() as sip_host:
        headers = await create_auth_headers(sip_host.host.store, "agent", "agent")
        async with TestClient(TestServer(create_app(sip_host.host)), headers=headers) as console:
            await console.put("/api/live/duty", json={"onDuty": True}, raise_for_status=True)
            events = await call_and_escalate(sip_host, sipp)
            call = f"/api/live/calls/{events.session.id}"

            async def try_accept():
                response = await console.post(f"{call}/accept", json={})
                return response.ok and response

            accepted = await wait_until(try_accept)
            socket = await console.ws_connect((await accepted.json())["leg"]["path"])
            heard = bytearray()

            async def receive_audio():
                async for message in socket:
                    heard.extend(message.data if isinstance(message.data, bytes) else b"")

            async def send_tones():
                await socket.send_bytes(generate_tone(HUMAN_HZ, 0.1))
                await asyncio.sleep(0.1)

            receive_task = asyncio.create_task(receive_audio())
            await repeat_until(create_tone_detector(sipp, HUMAN_HZ), send_tones)
            await repeat_until(
                lambda: measure_tone_seconds(CALLER_HZ, heard) >= 0.1, create_tone_sender(sipp, CALLER_HZ)
            )
            await console.post(f"{call}/end", json={}, raise_for_status=True)
            await sipp.assert_finished()
            await receive_task


@pytest.mark.cpu_heavy
async def test_a_human_agent_in_chromium_and_the_caller_hear_each_other(sipp, tmp_path):
    microphone = write_wav(tmp_path / "human.wav", generate_tone(HUMAN_HZ, 1))
    async with (
        open_escalation_host() as sip_host,
        TestServer(create_app(sip_host.host)) as site,
        launch_chromium(microphone) as open_page,
    ):
        link = await create_first_login_link(sip_host.host.store, str(site.make_url("")).rstrip("/"))
        page = await open_page(link, RAW_MICROPHONE_SCRIPT)
        await go_on_duty(page)
        await call_and_escalate(sip_host, sipp)
        await get_button(page, "Accept").click()
        await wait_until(create_tone_detector(sipp, HUMAN_HZ))
        playback_task = asyncio.create_task(wait_for_tone_playback(page, CALLER_HZ))
        await repeat_until(playback_task.done, create_tone_sender(sipp, CALLER_HZ))
        await playback_task
