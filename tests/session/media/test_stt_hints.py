from dataclasses import replace

from hookflash import Agent, Complete, Gather
from hookflash.livekit_compat.stt_keyterms import KeytermSTT
from hookflash.testing import ScriptedCall, ScriptedSTT, virtual_time


class ScriptedKeytermSTT(ScriptedSTT, KeytermSTT):
    @property
    def capabilities(self):
        return replace(super().capabilities, keyterms=True)


@virtual_time
async def test_hints_follow_the_question_and_never_hold_a_sensitive_value():
    agent = Agent(
        "pharmacy",
        gather=[
            Gather("password", "Which password?", options=["falcon", "walrus"], sensitive=True),
            Gather("medication", "Which medication?", options=lambda: ["warfarin", "metformin"]),
            Gather("branch", "Which branch?", hints=["Worcester", "falcon"]),
            Gather("quantity", "How many?", type=int),
        ],
        complete=[Complete(respond="Done.")],
    )
    stt, keyterms_by_question = ScriptedKeytermSTT(), []
    async with ScriptedCall(agent, stt=stt) as call:
        await call.settle()
        for answer in ("falcon", "warfarin", "Worcester", "two"):
            keyterms_by_question.append(stt.keyterms)
            await call.say(answer)
    assert keyterms_by_question == [(), ("warfarin", "metformin"), ("Worcester",), ()]
