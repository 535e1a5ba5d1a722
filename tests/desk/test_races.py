"""After random actions in any order, the caller still reaches an agent and no task leaks."""

import asyncio
import random
from contextlib import suppress

import pytest

from hookflash import Queue
from hookflash.desk.errors import ActionError
from hookflash.testing import ScriptedLLM, virtual_time
from tests.support.host_harness import RecordingLine, create_call_center_app, open_host_harness
from tests.support.polling import wait_until

VERBS = ["accept", "accept", "listen", "whisper", "barge", "take_over", "leave", "hand_back", "swap"]


async def perform_random_action(harness, call, rng, legs):
    user, verb = rng.choice(["boss", "boss", "dana"]), rng.choice(VERBS)
    if user == "dana" and verb not in ("leave", "hand_back"):
        verb = "accept"
    with suppress(ActionError):
        await harness.perform_action(call, verb, user, agent=rng.choice(["front", None]))
    await asyncio.sleep(rng.choice([0, 0, 0.5]))
    if harness.host.websocket_legs.deliver_leg(call.id, user, leg := RecordingLine()):
        legs.append(harness.start_streaming(leg))


@pytest.mark.parametrize("seed", range(6))
@virtual_time
async def test_random_actions_always_leave_the_caller_with_an_agent(seed, caplog):
    rng, legs = random.Random(seed), []
    app = create_call_center_app(Queue("support", phones=["101"], max_wait=6))
    async with open_host_harness(app, llm=ScriptedLLM(otherwise="Go on.")) as harness:
        initial_tasks = asyncio.all_tasks()
        dialer = harness.install_dialer({"101": "picks_up"})
        await harness.set_on_duty("dana")
        call = await harness.place_call()
        async with asyncio.TaskGroup() as action_tasks:
            for _ in range(40):
                random_leg = rng.choice([*legs[-2:], *dialer.lines.values(), RecordingLine()])
                match rng.randrange(7):
                    case 0 | 1:
                        call.line.press(rng.choice("0001"))
                    case 2:
                        random_leg.ended("connection_lost")
                    case 3:
                        random_leg.press("1")
                    case _:
                        action_tasks.create_task(perform_random_action(harness, call, rng, legs))
                await asyncio.sleep(rng.choice([0, 0.01, 0.3, 2]))

        if seed % 2:
            live = harness.host.action_router.calls[call.id]
            await asyncio.sleep(5)
            for leg in [*legs, *dialer.lines.values()]:
                leg.ended("connection_lost")
            await wait_until(lambda: live.state == "agent" and not live.suspension_lock.locked())
            await call.session.wait_idle()
            call.line.audio.clear()
            await call.line.say("anybody there")
            await wait_until(call.line.measure_speech_seconds)
        await call.hang_up()
        await asyncio.wait_for(asyncio.gather(*harness.tasks), 30)
        assert asyncio.all_tasks() == initial_tasks
        assert not call.get_events("error")
        assert not [record for record in caplog.records if record.levelname == "ERROR"]
