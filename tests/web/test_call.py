import asyncio

import pytest

from tests.support.polling import wait_until
from tests.support.tone_analysis import measure_pitch
from tests.support.web_project import BILLING_HZ, FRONT_DESK_HZ
from tests.support.web_servers import answer_first_question, run_server

pytestmark = pytest.mark.realtime


@pytest.mark.parametrize("rate", [16_000, 8000])
async def test_a_client_that_sends_only_audio_is_greeted(server, place_call, rate):
    caller = await place_call(server.url, rate=rate)
    await caller.socket.send_bytes(bytes(640))
    await caller.wait_for_utterance("Hello.")
    assert measure_pitch(caller.audio, rate) == pytest.approx(FRONT_DESK_HZ, abs=5)


async def test_a_whole_call_shows_the_caller_nothing_internal(server, place_call):
    caller = await place_call(server.url)
    await answer_first_question(caller)
    assert measure_pitch(caller.audio[-3200:]) == pytest.approx(BILLING_HZ, abs=10)
    await caller.send_text("the total")
    await caller.wait_for_utterance("Hello.")
    await caller.send_text("goodbye")
    assert await caller.wait_for_close() == (1000, "ended")
    assert {notice["event"] for notice in caller.notices} - {"clear"} == {
        *("thread", "user", "say", "caption", "agent", "status")
    }


async def test_a_full_server_refuses_and_recovers(place_call):
    async with run_server(max_calls=1) as server:
        first = await place_call(server.url)
        await first.wait_for_utterance("Hello.")
        second = await place_call(server.url)
        assert await second.wait_for_close() == (1013, "full")
        assert not second.notices
        await first.socket.close()
        await wait_until(lambda: server.host.is_accepting)
        await (await place_call(server.url)).wait_for_utterance("Hello.")


@pytest.mark.cpu_heavy
async def test_sixty_calls_at_once_from_this_machine_are_all_accepted(server, place_call):
    callers = await asyncio.gather(*(place_call(server.url) for _ in range(60)))
    threads = {(await caller.wait_for_notice("thread"))["thread"] for caller in callers}
    assert len(threads) == 60 and min(map(len, threads)) >= 43


async def test_a_call_ends_at_its_time_limit(place_call):
    async with run_server(max_call_seconds=0.2) as server:
        assert await (await place_call(server.url)).wait_for_close() == (1000, "time_limit")
        await wait_until(lambda: not server.host.calls)


async def test_a_reconnection_supersedes_the_old_socket_even_on_a_full_server(place_call):
    async with run_server(max_calls=1) as server:
        old = await place_call(server.url)
        thread = await answer_first_question(old)
        new = await place_call(server.url, thread=thread)
        assert await old.wait_for_close() == (1000, "superseded")
        await new.wait_for_notice("thread", thread=thread, resumed=True)
        await new.wait_for_notice("agent", agent="billing")
        await new.send_text("the total")
        await new.wait_for_utterance("Noted for 4071: the total")


@pytest.mark.parametrize("requested_thread", ["1", "a" * 43, "from-chat"])
async def test_a_client_cannot_choose_its_thread(server, place_call, requested_thread):
    server.host.store.checkpoints.save("from-chat", "call", {"private": True})
    for _ in range(2):
        caller = await place_call(server.url, thread=requested_thread)
        notice = await caller.wait_for_notice("thread", resumed=False)
        assert notice["thread"] != requested_thread
        await caller.wait_for_utterance("Hello.")
