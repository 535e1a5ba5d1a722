"""Failure reports of `ScriptedCall`."""

import pytest

from hookflash.testing import ScriptedCall, ScriptedLLM, virtual_time
from tests.support.factories import create_front_agent


@pytest.mark.parametrize(
    ("steps", "expected_message"), [((), "unexpected LLM request"), (("a", "b"), "unused LLM step: 'b'")]
)
@virtual_time
async def test_deviation_from_script_fails_and_prints_conversation(steps, expected_message):
    with pytest.raises(AssertionError, match=expected_message) as raised:
        async with ScriptedCall(create_front_agent(), llm=ScriptedLLM(*steps)) as call:
            await call.say("good morning")
    assert "front: Hello.\n  caller: good morning" in str(raised.value)
