"""A small project with no LLM, for `hookflash worker`. Each agent's voice is a tone."""

from functools import partial
from pathlib import Path

from pydantic import BaseModel

from hookflash import (
    Agent,
    App,
    Complete,
    Escalate,
    Handoff,
    Limits,
    Queue,
    RunContext,
    TurnHandling,
    function_tool,
    request_transfer,
)
from tests.support.tone_models import DurationSTT, ToneTTS

FRONT_DESK_HZ, BILLING_HZ = 400, 1000
HUMAN_AGENT_NUMBER = "+14155550177"


class Invoice(BaseModel):
    invoice_id: str = "none"


@function_tool
async def to_branch(run: RunContext) -> None:
    """Put the caller through to the branch."""
    request_transfer(run, "branch")


billing = Agent(
    "billing",
    accepts=Invoice,
    greeting="Billing, invoice {{invoice_id}}.",
    fallback="Billing heard you.",
    complete=[Complete(when='key == "#"', respond="Goodbye.")],
    tts=partial(ToneTTS, BILLING_HZ),
)
branch = Agent("branch", complete=[Complete(call=to_branch)])
front_desk = Agent(
    "front_desk",
    greeting="Front desk.",
    fallback="The front desk heard you.",
    handoffs=[
        Handoff(billing, when='key == "1" OR input contains "billing"', announce="One moment."),
        Handoff(branch, when='key == "7"'),
    ],
    escalations=[Escalate(when='key == "0"', queue="console"), Escalate(when='key == "9"', queue="phone")],
)

app = App(
    front_desk,
    turn_handling=TurnHandling(allow_interruptions=False, silence_timeout=None),
    limits=Limits(failures_to_escalate=100),
    stt=DurationSTT,
    tts=partial(ToneTTS, FRONT_DESK_HZ),
    numbers={"+14155550102": billing},
    destinations={"branch": "+14155550111", "customer": "+14155550155"},
    queues=[
        Queue("console"),
        Queue("phone", phones=[HUMAN_AGENT_NUMBER], ring_timeout=60, accept_timeout=300),
    ],
)

PROJECT_PATH = Path(__file__)
