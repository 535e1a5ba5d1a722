"""A small project that needs no real model: its voices are tones, and its callers type."""

from hookflash import Agent, App, Complete, Escalate, Gather, Handoff, Queue, function_tool
from tests.support.tone_models import NullSTT, ToneTTS

FRONT_DESK_HZ, BILLING_HZ = 300, 500


@function_tool
async def note_down(topic: str) -> str:
    """Keep what the call is about."""
    return f"noted {topic}"


billing = Agent(
    name="billing",
    tts=lambda: ToneTTS(BILLING_HZ, fixed_seconds=0.2),
    gather=[Gather("invoice", "Which invoice?", type="id", length=4), Gather("topic", "What about it?")],
    complete=[Complete(call=note_down, respond="Noted for {{ invoice }}: {{ topic }}", then="front_desk")],
)
front_desk = Agent(
    name="front_desk",
    greeting="Hello.",
    fallback="Say billing.",
    handoffs=[Handoff(billing, when='input contains "billing" OR key == "1"', announce="One moment.")],
    complete=[Complete(when='input contains "goodbye"', respond="Bye.")],
)
app = App(
    entry=front_desk,
    stt=NullSTT,
    tts=lambda: ToneTTS(FRONT_DESK_HZ, fixed_seconds=0.2),
    always=[Escalate(when='input contains "person"', queue="support", reason="Said: {{ input }}")],
    queues=[Queue("support")],
)
