import logging
from contextlib import nullcontext

import pytest
from livekit.agents import llm

from hookflash.livekit_compat.tool_logging import suppress_argument_logging


@llm.function_tool
async def verify(pin: int) -> None:
    """Verify a PIN."""


@pytest.mark.parametrize(
    ("create_context", "is_logged"), [(nullcontext, True), (suppress_argument_logging, False)]
)
def test_invalid_arguments_are_logged_unless_suppressed(create_context, is_logged, caplog):
    caplog.set_level(logging.DEBUG, "livekit.agents")
    with pytest.raises(llm.ToolError), create_context():
        llm.utils.prepare_function_arguments(fnc=verify, json_arguments='{"pin": "x9836"}')
    assert any("x9836" in str(vars(record)) for record in caplog.records) is is_logged
