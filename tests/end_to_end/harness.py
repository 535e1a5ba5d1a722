"""Observes a call from both sides: the session's events, and the audio that the client receives."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

import pytest

from hookflash import Agent, App, TurnHandling, function_tool
from hookflash.desk.host import CallHost
from hookflash.graph.app import Limits
from hookflash.store.store import Store
from hookflash.testing import ScriptedLLM
from tests.end_to_end.tone_encoding import (
    VOICE_HZ,
    WORD_HZ,
    AgentToneTTS,
    EnergyVAD,
    ToneSTT,
    decode_tones,
    find_tone_runs,
)
from tests.end_to_end.transport_clients import AUDIO_TRANSPORTS
from tests.support.polling import wait_until
from tests.support.tone_analysis import generate_tone

WAIT_TIMEOUT_SECONDS = 60
LONG_TEXT = "This goes on for a minute. " * 110
TURN_HANDLING = TurnHandling(min_delay=0.15, min_interruption=0.06, speculate=False, silence_timeout=None)
LONG_ENDPOINTING = {"max_delay": WAIT_TIMEOUT_SECONDS}
"""With this, a turn that ends in "my" stays open until the caller continues."""
LIMITS = Limits(
    hook_timeout=WAIT_TIMEOUT_SECONDS,
    tool_timeout=WAIT_TIMEOUT_SECONDS,
    model_timeout=WAIT_TIMEOUT_SECONDS,
    filler_after=WAIT_TIMEOUT_SECONDS,
)
"""No timeout expires unless a test overrides it."""

create_scripted_llm = partial(ScriptedLLM, delay=0.02, word_delay=0.002)


needs_audio = pytest.mark.parametrize("transport_name", AUDIO_TRANSPORTS)


def create_agent(name, *tools, **options):
    defaults = {
        "tts": partial(AgentToneTTS, name),
        "greeting": None if "opening" in options else f"This is {name}.",
    }
    return Agent(name, f"You are {name}.", tools=tools, **defaults | options)


class BlockingHook:
    """A hook or tool body that blocks until the test calls `release`."""

    def __init__(self):
        self.start_count = self.exit_count = self.completion_count = 0
        self._released = asyncio.Event()

    async def block(self, *_):
        self.start_count += 1
        try:
            await self._released.wait()
            self.completion_count += 1
        finally:
            self.exit_count += 1

    def release(self):
        self._released.set()


class CallHandle:
    def __init__(self):
        self.events = []
        self.stt = ToneSTT(self.get_user_words)
        self._inbound_audio = bytearray()

    def attach_session(self, session):
        self.session, self.id, self.has_audio = session, session.id, session.line.has_audio
        session.subscribe(self.events.append)
        deliver = session.line.on_audio
        session.line.on_audio = lambda pcm: (self._inbound_audio.extend(pcm), deliver(pcm))

    async def say(self, word):
        """Send `word` and wait until the line delivers it. Resend it if it was dropped under load."""
        if not self.has_audio:
            return self.client.send(word)
        self._inbound_audio.clear()

        def has_arrived():
            return any(
                name == word and seconds > 0.13
                for name, seconds in find_tone_runs(WORD_HZ, self._inbound_audio)
            )

        while not has_arrived():
            await self.client.send(generate_tone(WORD_HZ[word], 0.24, self.client.rate))
            with suppress(TimeoutError):
                await wait_until(has_arrived, timeout=3)

    def get_events(self, kind, /, **fields):
        events = (event for event in self.events if event.event == kind)
        return [event for event in events if all(getattr(event, name) == fields[name] for name in fields)]

    def get_user_words(self):
        return " ".join(event.text for event in self.get_events("user")).split()

    def get_utterances(self, name):
        return [event.text for event in self.get_events("say", agent=name)]

    def get_handoff_outcomes(self):
        return [(event.to, event.outcome) for event in self.get_events("handoff_completed")]

    def get_history_texts(self, role):
        return [item.text_content for item in self.session.history.items if getattr(item, "role", "") == role]

    def get_tool_results(self):
        return [item for item in self.session.history.items if item.type == "function_call_output"]

    def measure_voice_seconds(self, name):
        tone_runs = find_tone_runs(VOICE_HZ, self.client.received_audio, self.client.rate)
        return sum(seconds for voice, seconds in tone_runs if voice == name)

    async def wait_for_voice(self, name, seconds=0.0):
        """Wait for audio in the voice of `name`: any audio, or `seconds` more than so far."""
        if self.has_audio:
            expected_seconds = self.measure_voice_seconds(name) + seconds if seconds else 0
            await wait_until(lambda: self.measure_voice_seconds(name) > expected_seconds)

    async def wait_for_reply(self, name, text):
        """Wait until agent `name` has said `text`, the client has its audio, and the session is idle."""
        await wait_until(lambda: any(text in line for line in self.get_utterances(name)))
        await self.wait_for_voice(name)
        await self.session.wait_idle()

    def assert_voices(self, *names):
        """Assert that the client received exactly these voices, in order. Skipped on text."""
        if self.has_audio:
            assert decode_tones(VOICE_HZ, self.client.received_audio, self.client.rate) == list(names)


class InstrumentedHost(CallHost):
    """Attaches `next_call` to each new session before the session starts."""

    next_call: CallHandle

    def _create_session(self, bridge, options, cleanup):
        session = super()._create_session(bridge, options | {"stt": self.next_call.stt}, cleanup)
        self.next_call.attach_session(session)
        return session


class TransportHarness:
    """Opens a host and places calls on one transport."""

    def __init__(self, serve_host):
        self._serve_host = serve_host

    @asynccontextmanager
    async def open_host(self, entry, llm=False, *, desk=False, turns=None, limits=None, **options):
        turn_handling, limits = replace(TURN_HANDLING, **turns or {}), replace(LIMITS, **limits or {})
        app = App(entry, turn_handling=turn_handling, limits=limits, **options)
        async with AsyncExitStack() as stack:
            store = await stack.enter_async_context(Store()) if desk else None
            host = InstrumentedHost(app, store=store, llm=llm, vad=EnergyVAD())
            await stack.enter_async_context(host)
            place_call = await stack.enter_async_context(self._serve_host(host))
            yield partial(_place_call, host, place_call, asyncio.Lock())

    @asynccontextmanager
    async def open_call(self, entry, llm=False, **options):
        """Open a host with one call, and wait for the end of the greeting unless it is `LONG_TEXT`."""
        async with self.open_host(entry, llm, **options) as place_call, place_call() as call:
            await call.wait_for_voice(entry.name)
            if entry.greeting not in (LONG_TEXT, None):
                await call.wait_for_reply(entry.name, entry.greeting)
            yield call
        assert not isinstance(llm, ScriptedLLM) or llm.faults() == []


@asynccontextmanager
async def _place_call(host, place_call, setup_lock):
    call = CallHandle()
    call.host = host
    async with AsyncExitStack() as exit_stack:
        async with setup_lock:
            host.next_call = call
            call.client = await exit_stack.enter_async_context(place_call())
            await wait_until(lambda: call.get_events("agent"))
        yield call
    await wait_until(lambda: call.id not in host.calls)


def create_blocking_tool(hook, name="lookup"):
    @function_tool(name=name, description="Look something up.")
    async def tool() -> str:
        await hook.block()
        return "balance 42"

    return tool
