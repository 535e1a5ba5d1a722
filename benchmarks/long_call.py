"""What a turn costs early and late in a long text call, with an LLM that answers at once."""

import argparse
import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

from hookflash import Agent
from hookflash.lines.text import TextLine
from hookflash.session.agent_session import AgentSession
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from hookflash.testing import ScriptedLLM

EARLY_TURN = 5
MEDIAN_RADIUS = 3
"""A turn's CPU time is the median over it and this many turns on either side."""


async def measure_conversation(turn_count: int, **options) -> dict[str, dict[str, float]]:
    model = ScriptedLLM(otherwise="That is noted. What else?", delay=0, word_delay=0)
    line = TextLine()
    session = AgentSession(Agent("clerk", "Take notes.", greeting="Hello."), line, llm=model, **options)
    await session.start()
    await session.wait_idle()
    cpu_seconds, context_items = [], []
    for turn in range(turn_count + MEDIAN_RADIUS):
        started = time.process_time()
        line.type(f"Please note that crate {turn} has arrived at the depot.")
        await session.wait_idle()
        cpu_seconds.append(time.process_time() - started)
        context_items.append(len(model.prompts.pop().items))
    await session.aclose()
    return {
        f"turn_{turn}": {
            "cpu_ms": round(
                1000 * statistics.median(cpu_seconds[turn - 1 - MEDIAN_RADIUS : turn + MEDIAN_RADIUS]), 2
            ),
            "items_sent_to_the_llm": context_items[turn - 1],
        }
        for turn in (EARLY_TURN, turn_count)
    }


async def run_benchmark(turn_count: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as directory:
        async with Store(StoreSettings(data_dir=Path(directory))) as store:
            return {
                "plain": await measure_conversation(turn_count),
                "saved_after_every_turn": await measure_conversation(
                    turn_count, thread_id="long", checkpoints=store.checkpoints
                ),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=500)
    print(json.dumps(asyncio.run(run_benchmark(max(EARLY_TURN, parser.parse_args().turns))), indent=2))
