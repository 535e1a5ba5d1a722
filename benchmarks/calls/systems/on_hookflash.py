"""The agents on hookflash, with default settings. $PROJECT is `tool` or `rule`."""

import os

from benchmarks.calls import utterances
from benchmarks.calls.systems.streaming_stt import StreamingSTT
from hookflash import Agent, App, Handoff, Intent, RunContext, function_tool, request_handoff

PROJECT = os.environ["PROJECT"]

billing = Agent(
    "billing", utterances.BILLING, opening=utterances.OPENING, tts=f"openai/tts-1:{utterances.BILLING_VOICE}"
)


@function_tool
async def transfer_to_billing(run: RunContext, announce: bool) -> None:
    """Pass the call to whoever deals with payments."""
    request_handoff(run, billing, announce=utterances.ANNOUNCEMENT if announce else None)


money = Intent(
    "money",
    "A problem with a bill, a payment or a refund.",
    examples=["I paid more than I should have", "Please give me my money back", "This bill looks wrong"],
)
by_rule = Handoff(billing, intent=money, announce=utterances.ANNOUNCEMENT, tool_name="to_payments")

front_desk = Agent(
    "front_desk",
    utterances.FRONT_DESK,
    tts=f"openai/tts-1:{utterances.FRONT_DESK_VOICE}",
    tools=[transfer_to_billing],
    transfers=[billing],
    greeting=utterances.GREETING,
    handoffs=[by_rule] if PROJECT == "rule" else [],
)
app = App(front_desk, stt=StreamingSTT if os.environ["STT"] == "streaming" else None)
