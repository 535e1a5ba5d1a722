"""The project that `benchmarks.room` runs. Its models use no CPU, so only hookflash and the SDK count."""

from functools import partial

from hookflash import Agent, App, Complete, TurnHandling
from tests.support.tone_models import DurationSTT, ToneTTS

REPLY = "This reply takes three seconds to say."

app = App(
    Agent("desk", greeting="Hello.", fallback=REPLY, complete=[Complete(when='key == "#"')]),
    turn_handling=TurnHandling(max_delay=0.25),  # a fixed endpointing delay isolates the line's latency
    stt=DurationSTT,
    tts=partial(ToneTTS, 400, 3 / len(REPLY)),
)
