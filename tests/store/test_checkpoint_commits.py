"""The write that precedes a tool with side effects, on real databases."""

import asyncio
import sys

import pytest

from hookflash import Phrases
from hookflash.store.errors import ConflictError, StoreError
from hookflash.store.store import Store
from hookflash.testing import ScriptedCall
from hookflash.web.conversation_threads import ConversationThreadRegistry
from tests.support.payments import create_payment_agent, create_payment_tool


@pytest.mark.realtime
async def test_guarantee_34_a_payment_is_not_repeated_after_sigkill():
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "tests.store.paying_worker", stdout=asyncio.subprocess.PIPE
    )
    try:
        keys = [(await asyncio.wait_for(worker.stdout.readline(), 120)).decode().strip()]
    finally:
        worker.kill()
        await worker.wait()
    agent = create_payment_agent("rule", create_payment_tool(keys.append))
    async with Store() as store:
        assert [record["key"] for record in (await store.checkpoints.load("t"))["tools"]] == keys
        async with ScriptedCall(agent, voice=False, thread_id="t", checkpoints=store.checkpoints) as call:
            await call.say("yes")
            assert call.said()[:2] == ["Welcome back.", Phrases().outcome_unknown]
    assert len(keys) == 1


@pytest.mark.usefixtures("each_database")
async def test_superseded_call_can_neither_overwrite_the_checkpoint_nor_commit(store):
    await store.checkpoints.commit("t", "new", {"epoch": 2**50 + 1})
    with pytest.raises(ConflictError):
        await store.checkpoints.commit("t", "old", {"epoch": 2**50})
    assert await store.checkpoints.load("t") == {"epoch": 2**50 + 1}


async def test_token_starts_a_new_thread_if_its_call_ended_or_the_database_is_down(store, monkeypatch):
    registry = ConversationThreadRegistry(store.checkpoints)
    live, ended = [await registry.get_or_create_thread(None) for _ in range(2)]
    await store.checkpoints.commit(live.id, "a", {"version": 2})
    await store.checkpoints.commit(ended.id, "b", {"version": 2, "ended": True})
    assert (await registry.get_or_create_thread(live.token)).resumed
    assert not (await registry.get_or_create_thread(ended.token)).resumed

    def raise_store_error(query):
        raise StoreError("connection refused")

    with monkeypatch.context() as patch:
        patch.setattr(store.database, "read", raise_store_error)
        patch.setattr(store.database, "write", raise_store_error)
        assert (await registry.get_or_create_thread(live.token)).token != live.token
        with pytest.raises(StoreError):
            await store.checkpoints.commit(live.id, "a", {"version": 2})
