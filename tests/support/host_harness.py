"""A real host, store and sessions, with scripted callers, human agents and dialer."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

import numpy as np

from hookflash import Agent, App, Caller, Escalate, Gather, Queue
from hookflash.desk.api_models import Action, ActionArguments, Availability
from hookflash.desk.host import CallHost
from hookflash.lines.line import DialResult
from hookflash.store import desk_queries
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from hookflash.testing import ScriptedLine, ScriptedSTT, ScriptedTTS, ScriptedVAD, sound
from hookflash.web.console.dashboard import Dashboard
from tests.support.polling import wait_until

WAIT_TIMEOUT_SECONDS = 120
AGENT_VOICE = "agent"


def create_call_center_app(queue=None, *, then=None, tools=(), **options):
    """Key 0 escalates to the support queue. Key 9 does so with high priority and the Spanish skill."""
    front = Agent(
        "front",
        "You are the front desk.",
        greeting="Hello.",
        tools=tools,
        gather=[
            Gather("invoice", type="id", length=4, required=False),
            Gather("born", type="date", required=False, sensitive=True),
        ],
        escalations=[
            Escalate(
                when='key == "0"', queue="support", reason="Wants a person", announce="Okay.", then=then
            ),
            Escalate(when='key == "9"', queue="support", priority=-1, skills=["spanish"], announce="Okay."),
        ],
    )
    billing = Agent("billing", "You are billing.", greeting="Billing here.")
    return App(front, agents=[billing], queues=[queue or Queue("support")], **options)


class RecordingLine(ScriptedLine):
    """A scripted line that records all outbound audio."""

    def __init__(self, caller=None, **options):
        super().__init__(caller, **options)
        self.audio = bytearray()

    def play(self, pcm):
        super().play(pcm)
        self.audio += pcm

    async def say(self, text):
        await self.send(sound.spoken(text))

    @property
    def words(self):
        return sound.words_in(bytes(self.audio))

    @property
    def samples(self):
        return np.frombuffer(bytes(self.audio), np.int16)

    def measure_speech_seconds(self, since=0):
        """Return the seconds of TTS audio played from byte offset `since` on."""
        level = np.frombuffer(sound.voiced(AGENT_VOICE, 0.001), np.int16)[0]
        return int((self.samples[since // 2 :] == level).sum()) / 16_000

    def measure_longest_silence(self):
        return max(
            after.start - before.end for before, after in zip(self.sounds, self.sounds[1:], strict=False)
        )


class CallHandle:
    def __init__(self, line, session, answer_task):
        self.id, self.line, self.session, self.answer_task = session.id, line, session, answer_task
        self.events = []
        session.subscribe(self.events.append)

    def get_events(self, kind):
        return [event for event in self.events if event.event == kind]

    @property
    def escalation_statuses(self):
        return [event.status for event in self.get_events("escalation")]

    def get_escalation_details(self, status):
        return [event.detail for event in self.get_events("escalation") if event.status == status]

    def get_utterances(self, agent):
        return [event.text for event in self.get_events("say") if event.agent == agent]

    async def wait_for_status(self, status, times=1):
        await wait_until(lambda: self.escalation_statuses.count(status) >= times)

    async def wait_for_prompt(self, words):
        await wait_until(lambda: any(words in text for text in self.get_utterances("(desk)")[-1:]))

    async def escalate(self, key="0"):
        await self.session.wait_idle()
        self.line.press(key)
        await self.wait_for_status("queued", self.escalation_statuses.count("queued") + 1)
        return self

    async def wait_for_agent_speech(self, agent="front"):
        """Wait for the next complete utterance of `agent`, and return its text."""
        before = len(self.get_utterances(agent))
        return (await wait_until(lambda: self.get_utterances(agent)[before:]))[0]

    async def hang_up(self):
        self.line.ended("hangup")
        await self.answer_task


class FakeDialer:
    """Maps each number to a dial outcome, or to "picks_up", "rings" (indefinitely) or "raises"."""

    def __init__(self, harness, dial_outcomes):
        self._harness, self._outcomes = harness, dial_outcomes
        self.dialed_addresses, self.ringing, self.lines = [], set(), {}

    async def dial(self, address, *, timeout):
        self.dialed_addresses.append(address)
        self.ringing.add(address)
        outcome = self._outcomes[address]
        try:
            await asyncio.sleep({"rings": 10**6, "no_answer": timeout}.get(outcome, 1))
        finally:
            self.ringing.discard(address)
        if outcome == "raises":
            raise OSError("no route")
        if outcome != "picks_up":
            return DialResult(outcome)
        self.lines[address] = self._harness.start_streaming(RecordingLine(Caller(address)))
        return DialResult("answered", self.lines[address])

    async def wait_for_answer(self, address):
        return await wait_until(lambda: self.lines.get(address))


class HostHarness:
    def __init__(self, host, stt, tts):
        self.host, self.store, self.stt, self.tts = host, host.store, stt, tts
        self.tasks = []

    def start_streaming(self, line):
        if line.has_audio:
            self.tasks.append(asyncio.create_task(line.stream()))
        return line

    def install_dialer(self, dial_outcomes):
        self.host.dialer = FakeDialer(self, dial_outcomes)
        return self.host.dialer

    async def place_call(self, number=None, *, has_audio=True, **options):
        line = self.start_streaming(RecordingLine(Caller(number), has_audio=has_audio))
        before = set(self.host.calls)
        answer_task = asyncio.create_task(self.host.answer(line, **options))
        self.tasks.append(answer_task)
        await asyncio.sleep(0)
        (call_id,) = set(self.host.calls) - before
        call = CallHandle(line, self.host.calls[call_id].session, answer_task)
        await wait_until(lambda: call.get_events("say"))
        return call

    async def place_queued_call(self, *arguments, **options):
        await self.set_on_duty("dana")
        call = await (await self.place_call(*arguments, **options)).escalate()
        await wait_until(lambda: call.get_utterances("(desk)"))
        await self.store.flush()
        return call

    async def set_on_duty(self, name, **duty):
        await Dashboard(self.host, self.host.action_router).set_duty(name, Availability(**duty))

    async def perform_action(self, call, verb, user, *, duty=None, **arguments):
        """The user named `boss` is a supervisor."""
        action = Action(
            verb=verb, user=user, supervisor=user == "boss", arguments=ActionArguments(**arguments)
        )
        action = action.model_copy(update={"duty": duty}) if duty else action
        return await self.host.action_router.perform_action(call.id, action)

    async def connect_leg(self, call, user):
        leg = self.start_streaming(RecordingLine())
        assert self.host.websocket_legs.deliver_leg(call.id, user, leg)
        await wait_until(lambda: user in self.host.action_router.calls[call.id].bridge.participants)
        return leg

    async def join_call(self, call, verb, user):
        await self.perform_action(call, verb, user)
        return await self.connect_leg(call, user)

    async def get_open_callbacks(self):
        await self.store.flush()
        return await self.store.read(desk_queries.list_open_callbacks)


@asynccontextmanager
async def open_host_harness(app=None, *, llm=False, url=None, transcripts=True, **options):
    """Harnesses opened in one test share a database."""
    app = app or create_call_center_app()
    app = replace(app, turn_handling=replace(app.turn_handling, speculate=False, silence_timeout=None))
    models = {"stt": ScriptedSTT(), "tts": ScriptedTTS(AGENT_VOICE), "vad": ScriptedVAD(), "llm": llm}
    settings = StoreSettings(transcripts=transcripts, **({"database_url": url} if url else {}))
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(Store(settings))
        host = await stack.enter_async_context(CallHost(app, store=store, **models, **options))
        harness = HostHarness(host, models["stt"], models["tts"])
        yield harness
        await host.drain(0)
        # All legs are hung up, so their stream tasks end.
        await asyncio.wait_for(asyncio.gather(*harness.tasks), WAIT_TIMEOUT_SECONDS)
