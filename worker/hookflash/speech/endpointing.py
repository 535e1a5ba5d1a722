"""Endpointing: how long a pause must last to end the turn."""

import asyncio
import re
from contextlib import suppress

from hookflash.graph.turn_handling import TurnCompletion, TurnHandling
from hookflash.speech.recognition_hooks import RecognitionHooks
from hookflash.speech.recognizers import Recognizer
from hookflash.tasks import sleep_until

_DELAY_SECONDS = {TurnCompletion.UNCERTAIN: 0.73, TurnCompletion.FRAGMENT: 1.5}
"""Between `min_delay` and `max_delay`. Three in four pauses inside a request are shorter than 0.73 s."""
_MULTI_CLAUSE_DELAY_SECONDS = 0.36
"""A caller who has spoken several clauses often adds one after a breath: "I lost my card. Can you ..."."""
_CLAUSE_BOUNDARY = re.compile(r"[.,!?] ")


async def wait_for_endpoint(
    text: str, ended_at: float, hooks: RecognitionHooks, recognizer: Recognizer, handling: TurnHandling
) -> None:
    """Return when the pause that began at `ended_at`, after `text`, has ended the turn."""
    completion = hooks.get_turn_completion(text) if text else TurnCompletion.COMPLETE
    if completion is TurnCompletion.INCOMPLETE:
        await sleep_until(ended_at + handling.max_delay)
    elif text and recognizer.detects_end_of_turn and not hooks.is_backchannel(text):
        with suppress(TimeoutError):
            async with asyncio.timeout_at(ended_at + handling.max_delay):
                await recognizer.wait_for_end_of_turn()
    elif completion is not TurnCompletion.COMPLETE:
        deadline = ended_at + min(_DELAY_SECONDS[completion], handling.max_delay)
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                if not await hooks.is_actionable(text):
                    await sleep_until(deadline)
                elif _CLAUSE_BOUNDARY.search(text):
                    await sleep_until(ended_at + _MULTI_CLAUSE_DELAY_SECONDS)
    await sleep_until(ended_at + handling.min_delay)
