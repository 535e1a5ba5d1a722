"""The provider requests that preemptive generation of a handoff target's opening makes."""

import asyncio

from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time
from tests.support.factories import (
    ANNOUNCEMENT,
    create_billing_agent,
    create_front_agent,
    create_transfer_tool,
)


def create_router():
    target = create_billing_agent()
    tools = (
        create_transfer_tool(target, "silently"),
        create_transfer_tool(target, "aloud", announce=ANNOUNCEMENT),
    )
    return create_front_agent(*tools, transfers=[target])


def generate_opening_or_route(prompt):
    if "silently" not in prompt.tools:
        return "This is the billing department speaking."
    text = prompt.said_by("user")[-1]
    return tool_call(text) if text in prompt.tools else "We open at nine."


async def count_requests(entry, text):
    """Returns the number of requests to the LLM and to the billing agent's TTS."""
    llm = ScriptedLLM(otherwise=generate_opening_or_route)
    async with ScriptedCall(entry, llm=llm, speculate=True) as call:
        await call.say(text)
    return len(llm.prompts), len(call.voice_of("billing").texts)


@virtual_time
async def test_opening_is_not_synthesized_once_router_speaks():
    entry = create_router()
    assert await count_requests(entry, "silently") == (2, 1)
    assert await count_requests(entry, "tell me your hours") == (2, 0)


@virtual_time
async def test_no_opening_is_generated_after_ten_announced_handoffs():
    entry = create_router()
    for text in ["silently", *["aloud"] * 9]:
        await count_requests(entry, text)
    assert await count_requests(entry, "tell me your hours") == (2, 0)
    await count_requests(entry, "aloud")
    assert await count_requests(entry, "tell me your hours") == (1, 0)


@virtual_time
async def test_no_opening_is_generated_during_mid_sentence_pause():
    entry = create_router()
    await count_requests(entry, "silently")
    llm = ScriptedLLM(otherwise=generate_opening_or_route)
    async with ScriptedCall(entry, llm=llm, speculate=True) as call:
        await call.settle()
        await call.speak("the parcel that I ordered and")
        await asyncio.sleep(2.1)
        assert ["silently" in prompt.tools for prompt in llm.prompts] == [True]
