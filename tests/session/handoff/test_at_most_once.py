"""A tool with side effects starts at most once, wherever the line drops or the process dies."""

import asyncio
import json
import os
import random

import pytest

from hookflash import Agent, Complete, Gather, Phrases, function_tool
from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time
from tests.support.checkpoints import InMemoryCheckpointStore
from tests.support.payments import CALLER_KINDS, create_payment_agent, create_payment_tool

UNKNOWN = Phrases().outcome_unknown
SEED_COUNT = int(os.environ.get("PAYMENT_SEEDS", 1))


class WriteBehindStore:
    """`save` is durable after `flush_delay` seconds, and `commit` after `commit_delay` seconds."""

    def __init__(self, durable_json="null", *, flush_delay=0.25, commit_delay=0.01):
        self.durable_json, self.is_down = durable_json, False
        self._latest_json = durable_json
        self._flush_delay, self._commit_delay = flush_delay, commit_delay

    async def load(self, thread_id):
        self._raise_if_down()
        return json.loads(self._latest_json)

    def save(self, thread_id, call_id, snapshot):
        self._latest_json = json.dumps(snapshot)
        asyncio.get_running_loop().call_later(self._flush_delay, self._flush)

    async def commit(self, thread_id, call_id, snapshot):
        self.save(thread_id, call_id, snapshot)
        await asyncio.sleep(self._commit_delay)
        self._raise_if_down()
        self._flush()

    def _flush(self):
        if not self.is_down:
            self.durable_json = self._latest_json

    def _raise_if_down(self):
        if self.is_down:
            raise ConnectionError("the database is down")


class IterationHook:
    """Calls `callback` before iteration `index` of the event loop, counted from `start`."""

    def __init__(self, index, callback):
        self.has_fired, self._remaining_count, self._callback = False, index, callback
        self._selector = asyncio.get_running_loop()._selector

    def start(self):
        self._selector.select = self._select

    def stop(self):
        vars(self._selector).pop("select", None)

    def _select(self, timeout):
        self._remaining_count -= 1
        if self._remaining_count < 0:
            self.stop()
            self.has_fired, timeout = True, 0
            asyncio.get_running_loop().call_soon(self._callback)
        return type(self._selector).select(self._selector, timeout)


def create_call(kind, keys, store, llm_steps=(), payment_seconds=2.0):
    agent = create_payment_agent(kind, create_payment_tool(keys.append, payment_seconds))
    llm = ScriptedLLM(*llm_steps) if kind == "llm" else False
    return ScriptedCall(agent, voice=False, thread_id="t", checkpoints=store, llm=llm)


async def run_interrupted_payment(kind, failure, index, generator):
    """Return the started payments' keys and the store that a resume sees, or None past the last await."""
    store = WriteBehindStore(flush_delay=generator.uniform(0, 3), commit_delay=generator.uniform(0, 0.5))
    keys, at_kill = [], []
    payment_seconds = generator.choice([0.1, 2, 7])  # 7 s exceeds `close_timeout`
    call = create_call(kind, keys, store, [tool_call("pay"), "Paid."], payment_seconds)

    def interrupt():
        at_kill.append((list(keys), WriteBehindStore(store.durable_json)))
        call.line.ended("connection_lost")

    await call.session.start()
    await call.settle()
    await asyncio.sleep(3)
    hook = IterationHook(index, interrupt)
    hook.start()
    await call.speak("yes")
    await call.settle()
    hook.stop()
    await call.hang_up()
    if not hook.has_fired:
        return None
    return at_kill[0] if failure == "kill" else (keys, store)


@pytest.mark.parametrize("seed", range(SEED_COUNT))
@pytest.mark.parametrize("failure", ["drop", "kill"])
@pytest.mark.parametrize("kind", CALLER_KINDS)
@virtual_time
async def test_guarantee_34_a_payment_starts_at_most_once_wherever_the_call_is_cut(kind, failure, seed):
    generator, unknown_count = random.Random(f"{kind} {failure} {seed}"), 0
    for index in range(1000):
        if (result := await run_interrupted_payment(kind, failure, index, generator)) is None:
            break
        keys, store = result
        was_started, snapshot = bool(keys), await store.load("t")
        if snapshot.get("ended"):
            assert was_started
            continue
        repeats = [tool_call("pay"), "Let me check."] * 2 if was_started else []
        call = create_call(kind, keys, store, repeats or ["Pay the bill?", tool_call("pay"), "Paid."])
        await call.session.start()
        await call.settle()
        if not call.session.closed:
            await call.say("yes")
        await call.hang_up()
        description = f"await {index}: {call.said()}"
        assert len(keys) <= 1, description
        assert keys or UNKNOWN in call.said(), description
        if was_started and not any(record["succeeded"] for record in snapshot["tools"]):
            assert UNKNOWN in call.said() and "Paid." not in call.said(), description
            unknown_count += 1
    assert index > 10 and unknown_count > 0


@virtual_time
async def test_result_that_arrives_after_the_drop_is_spoken_on_resume():
    keys, store = [], InMemoryCheckpointStore()
    async with create_call("child", keys, store) as call:
        await call.settle()
        await call.speak("yes")
        await asyncio.sleep(1)
    async with create_call("child", keys, store) as call:
        await call.settle()
        assert call.said()[:2] == ["Welcome back.", "Paid."]
        assert call.session.agent.name == "front" and call.session.fields["receipt"] == "R1"
    assert len(keys) == 1


@virtual_time
async def test_requested_repeat_of_an_unknown_outcome_has_the_same_key_and_a_new_payment_does_not():
    keys, store = [], InMemoryCheckpointStore()
    async with create_call("llm", keys, store, [tool_call("pay")], payment_seconds=20) as call:
        await call.settle()
        await call.speak("yes")
        await asyncio.sleep(1)
    llm = ScriptedLLM(
        *("Shall I check?", tool_call("pay"), "Repeat it?"),
        *(tool_call("pay"), "Paid.", tool_call("pay"), "Paid again."),
    )
    agent = create_payment_agent("llm", create_payment_tool(keys.append))
    async with ScriptedCall(agent, voice=False, thread_id="t", checkpoints=store, llm=llm) as call:
        await call.say("did it work")
        assert "outcome is unknown" in llm.prompts[0].everything and len(keys) == 1
        await call.say("yes repeat it")
        await call.say("now pay it a second time")
    assert keys[0] == keys[1] != keys[2]


@virtual_time
async def test_store_outage_refuses_a_payment_but_not_a_read_only_tool():
    @function_tool(read_only=True)
    async def get_balance() -> str:
        """Return the balance."""
        return "12"

    keys, store = [], WriteBehindStore()
    async with create_call("rule", keys, store) as call:
        await call.settle()
        store.is_down = True
        await call.say("yes")
        assert keys == [] and call.said()[-1] == Phrases().tool_failed

    store = WriteBehindStore()
    lookup = Complete(call=get_balance, respond="It is {{ result }}.")
    agent = Agent("front", gather=[Gather("consent", type=bool)], complete=[lookup])
    async with ScriptedCall(agent, voice=False, thread_id="t", checkpoints=store) as call:
        await call.settle()
        store.is_down = True
        await call.say("yes")
        assert call.said()[-1] == "It is 12."


@virtual_time
async def test_call_that_begins_during_a_store_outage_pays_and_cannot_be_resumed():
    keys, store = [], WriteBehindStore()
    store.is_down = True
    async with create_call("child", keys, store) as call:
        await call.say("yes")
        assert len(keys) == 1 and "Paid." in call.said()
    store.is_down = False
    assert (await store.load("t"))["ended"]
