"""A bank on hookflash with default settings: an intent rule routes each task of the Harper Valley corpus."""

from benchmarks.calls import utterances
from benchmarks.openings.tasks import TASKS
from hookflash import Agent, App, Handoff, Intent

VOICE = f"openai/tts-1:{utterances.FRONT_DESK_VOICE}"

handoffs = [
    Handoff(
        Agent(task.name, task.description, greeting=task.first_question, tts=VOICE),
        intent=Intent(task.name, task.description, examples=task.examples),
        tool_name=task.tool_name,
    )
    for task in TASKS
]
front_desk = Agent(
    "front_desk",
    "You answer the phone at a bank.",
    greeting=utterances.GREETING,
    tts=VOICE,
    handoffs=handoffs,
)
app = App(front_desk)
