"""Resuming a thread over a real WebSocket."""

import pytest

from hookflash.desk.api_models import Availability
from hookflash.store.errors import StoreError
from hookflash.web.console.dashboard import Dashboard
from tests.support.host_harness import HostHarness
from tests.support.polling import wait_until
from tests.support.web_servers import answer_first_question

pytestmark = pytest.mark.realtime


async def test_the_token_of_an_ended_call_starts_a_new_call(server, place_call):
    caller = await place_call(server.url)
    token = (await caller.wait_for_notice("thread"))["thread"]
    await caller.send_text("goodbye")
    assert await caller.wait_for_close() == (1000, "ended")
    await wait_until(lambda: not server.host.calls)
    caller = await place_call(server.url, thread=token)
    assert (await caller.wait_for_notice("thread", resumed=False))["thread"] != token
    await caller.wait_for_utterance("Hello.")


async def test_calls_are_answered_while_the_database_is_down(server, place_call, monkeypatch):
    def raise_store_error(query):
        raise StoreError("connection refused")

    caller = await place_call(server.url)
    token = await answer_first_question(caller)
    await caller.socket.close()
    await wait_until(lambda: not server.host.calls)
    await server.host.store.flush()
    with monkeypatch.context() as patch:
        patch.setattr(server.host.store.database, "read", raise_store_error)
        patch.setattr(server.host.store.database, "write", raise_store_error)
        for options in ({}, {"thread": token}):
            caller = await place_call(server.url, **options)
            await caller.wait_for_notice("thread", resumed=False)
            await caller.wait_for_utterance("Hello.")


async def test_a_new_socket_continues_the_call_with_the_same_human_agent(server, place_call):
    host = server.host
    await Dashboard(host, host.action_router).set_duty("dana", Availability())
    old = await place_call(server.url)
    token = (await old.wait_for_notice("thread"))["thread"]
    await old.send_text("a person")
    (call,) = await wait_until(lambda: list(host.action_router.calls.values()))
    await wait_until(lambda: call.state == "waiting")
    harness = HostHarness(host, None, None)
    leg = await harness.join_call(call, "accept", "dana")
    new = await place_call(server.url, thread=token)
    assert await old.wait_for_close() == (1000, "superseded")
    await new.wait_for_notice("thread", resumed=True)
    await new.send_text("I am back")
    await wait_until(lambda: ("caller", "I am back") in call.escalation.utterances)
    assert list(host.calls) == [call.id] and leg.end_reason is None
    await harness.perform_action(call, "end", "dana")
    assert await new.wait_for_close() == (1000, "ended")
    await harness.tasks[0]
