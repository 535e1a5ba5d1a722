"""Run with `pytest`. These are text calls with no LLM, so they need no API key."""

import asyncio
from pathlib import Path

from hookflash import AgentSession
from hookflash.lines.text import TextLine
from hookflash.project.loading import check_project, load_project

PROJECT_DIRECTORY = Path(__file__).parents[1]


async def get_agent_path(*turns: str) -> list[str]:
    line = TextLine()
    session = AgentSession(load_project(PROJECT_DIRECTORY), line, llm=False)
    try:
        await session.start()
        await session.wait_idle()
        for turn in turns:
            line.type(turn)
            await session.wait_idle()
        return list(session.path)
    finally:
        await session.aclose()


def test_project_has_no_diagnostics() -> None:
    assert check_project(PROJECT_DIRECTORY) == []


def test_double_charge_routes_to_billing() -> None:
    assert asyncio.run(get_agent_path("You charged me twice this month")) == ["front_desk", "billing"]
