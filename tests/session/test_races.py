"""Random interleavings of every event in a call. RACE_SEQUENCES sets the number of sequences."""

import asyncio
import itertools
import os
import re
from collections import Counter
from typing import get_args

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from hookflash import (
    Agent,
    App,
    HandoffError,
    HookError,
    ProviderError,
    RunContext,
    SubtaskError,
    context,
    function_tool,
    request_handoff,
)
from hookflash.session.core.phases import Phase
from hookflash.testing import Reply, ScriptedCall, ScriptedLLM, ScriptedSTT, VirtualTimeLoop, tool_call
from hookflash.testing.scripted_stt import LATE_FINAL_DELAY_SECONDS, StreamFault
from tests.support.factories import get_history_texts

SEQUENCE_COUNT = int(os.environ.get("RACE_SEQUENCES", "150"))
AGENT_NAMES = st.sampled_from("abc")
PAUSE_SECONDS = st.sampled_from([0, 0.001, 0.05, 0.2, 0.31, 0.6, 1.2, 3])
STT_FAULTS = st.sets(st.sampled_from(get_args(StreamFault)), max_size=2)
TOOL_CALLS = st.one_of(
    st.builds(
        tool_call,
        st.just("hand"),
        to=AGENT_NAMES,
        announce=st.booleans(),
        back=st.booleans(),
        returns=st.booleans(),
    ),
    st.builds(tool_call, st.just("work"), seconds=PAUSE_SECONDS, fails=st.booleans()),
    st.builds(tool_call, st.sampled_from(["ask_child", "use_delegate", "swap_hard"]), to=AGENT_NAMES),
    st.just(tool_call("finish")),
)


class SessionStateMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.runner = asyncio.Runner(loop_factory=VirtualTimeLoop)
        self.call = None
        self.entered = Counter()
        self.unpaired = False
        self.hook_faults = []
        self.started_subtask_count = self.ended_subtask_count = 0
        self.words = ("w" + "".join(letters) for letters in itertools.product("bcdfg", repeat=3))
        self.spoken_words = []
        self.background_tasks = []
        self.hung_up = False

    def create_agent(self, name):
        async def run_hook(ctx, change):
            self.entered[ctx.session, name] += change
            self.unpaired |= self.entered[ctx.session, name] < 0
            fault = self.hook_faults.pop() if self.hook_faults else 0
            if fault == "raise":
                raise RuntimeError("scripted")
            await asyncio.sleep(fault)

        opening_options = {"a": {"greeting": "Hello from a."}, "b": {"opening": "Go."}, "c": {}}[name]
        return Agent(
            name,
            tools=self.create_tools(),
            on_enter=lambda ctx: run_hook(ctx, 1),
            on_exit=lambda ctx: run_hook(ctx, -1),
            **opening_options,
        )

    def create_tools(self):
        @function_tool
        async def hand(run: RunContext, to: str, announce: bool, back: bool, returns: bool) -> None:
            announcement = "Handing you over now." if announce else None
            request_handoff(run, to, "Over." if returns else None, announce=announcement, come_back=back)

        @function_tool
        async def work(seconds: float, fails: bool) -> str:
            await asyncio.sleep(seconds)
            if fails:
                raise RuntimeError("scripted")
            return "worked"

        async def await_subtask(subtask):
            self.started_subtask_count += 1
            try:
                await subtask
            except SubtaskError:
                return "failed"
            finally:
                self.ended_subtask_count += 1
            return "done"

        @function_tool
        async def ask_child(run: RunContext, to: str) -> str:
            return await await_subtask(context(run).ask(to))

        @function_tool
        async def use_delegate(run: RunContext, to: str) -> str:
            return await await_subtask(context(run).delegate(to, timeout=2))

        @function_tool
        async def swap_hard(run: RunContext, to: str) -> None:
            await context(run).session.update_agent(to)

        return [hand, work, ask_child, use_delegate, swap_hard]

    @initialize(
        stt_options=st.sampled_from([{}, {}, {"streaming": True}, {"streaming": True}, {"end_of_turn": 0.4}]),
        stt_faults=st.lists(STT_FAULTS, max_size=4),
        speculate=st.booleans(),
    )
    def start_call(self, stt_options, stt_faults, speculate):
        agents = [self.create_agent(name) for name in "abc"]
        self.llm = ScriptedLLM(otherwise="I see, and I will help with that.")
        self.stt = ScriptedSTT(**stt_options)
        self.stt.faults.extend(stt_faults)
        self.late_final_count = sum("late_final" in faults for faults in stt_faults)

        async def start():
            app = App(agents[0], agents=agents)
            self.call = await ScriptedCall(app, llm=self.llm, stt=self.stt, speculate=speculate).__aenter__()

        self.runner.run(start())

    def run_and_advance(self, seconds, coroutine=None):
        async def step():
            if coroutine is not None:
                self.background_tasks.append(asyncio.ensure_future(coroutine))
            await asyncio.sleep(seconds)

        self.runner.run(step())

    @rule(
        count=st.integers(1, 3),
        pause=PAUSE_SECONDS,
        calls=st.lists(TOOL_CALLS, max_size=2),
        text=st.booleans(),
    )
    def speak(self, count, pause, calls, text):
        if calls:
            self.llm.steps.append(sum(calls, Reply("Let me see about that." if text else "")))
        words = list(itertools.islice(self.words, count))
        self.spoken_words += words
        self.run_and_advance(pause, self.call.speak(" ".join(words)))

    @rule(pause=PAUSE_SECONDS)
    def cough(self, pause):
        self.run_and_advance(pause, self.call.cough())

    @rule(to=AGENT_NAMES, pause=PAUSE_SECONDS)
    def hard_swap(self, to, pause):
        async def swap():
            try:
                return await self.call.session.update_agent(to)
            except (HookError, HandoffError, ProviderError):
                return "raised"

        self.run_and_advance(pause, swap())

    @rule(fault=st.sampled_from(["raise", 0.1, 1, 60]))
    def inject_hook_fault(self, fault):
        self.hook_faults.append(fault)

    @rule(
        kind=st.sampled_from(["llm", "cut", "stall", "stt", "tts"]),
        times=st.sampled_from([1, 3]),
        name=AGENT_NAMES,
    )
    def inject_provider_fault(self, kind, times, name):
        if kind == "stt":
            self.stt.failures = 1  # a retry succeeds, so no word may be lost
        elif kind == "tts":
            self.call.voice_of(name).failures = times
        else:
            fault = {
                "llm": Reply(fail=True),
                "cut": Reply("Half a", fail=True),
                "stall": Reply("Late.", delay=99),
            }
            self.llm.steps.extend([fault[kind]] * times)

    @rule(pause=PAUSE_SECONDS, should_hang_up=st.sampled_from([False, False, False, True]))
    def hang_up(self, pause, should_hang_up):
        if should_hang_up:
            self.hung_up = True
            self.run_and_advance(0, self.call.hang_up())
        self.run_and_advance(pause)

    @invariant()
    def check_only_stacked_agents_are_entered(self):
        assert not self.unpaired
        runtime = self.call and self.call.session._runtime
        if runtime is None or runtime.phases.phase is not Phase.ACTIVE:
            return
        activations = runtime.stack.activations
        *parents, top = activations
        entered = Counter(
            {name: n for (session, name), n in self.entered.items() if session is self.call.session}
        )
        assert top is runtime.stack.active
        assert [each.link and each.link.parent for each in activations] == [None, *parents]
        assert +entered == Counter(each.agent.name for each in activations), self.call.conversation()

    def teardown(self):
        try:
            if self.call is not None:
                self.runner.run(self.finish())
        finally:
            self.runner.close()

    async def finish(self):
        call = self.call
        await asyncio.wait_for(asyncio.gather(*self.background_tasks), 300)
        self.hook_faults.clear()
        await asyncio.sleep(0.1 + LATE_FINAL_DELAY_SECONDS * self.late_final_count)
        await call.settle()
        transcribed_words = re.findall(r"\w+", " ".join(get_history_texts(call, "user")).lower())
        if call.session.closed:
            assert self.hung_up or call.find("error", source="tts") or call.find("say", text="hang up"), (
                call.conversation()
            )
            assert transcribed_words == self.spoken_words[: len(transcribed_words)], call.conversation()
        else:
            assert transcribed_words == self.spoken_words, call.conversation()
            await self.assert_active_agent_replies()
        self.llm.steps.clear()
        await call.__aexit__(None)
        conversation = call.conversation()
        assert not call.find("error", source="session") and not call.find("error", source="rule"), (
            conversation
        )
        assert not +self.entered and not -self.entered, conversation
        assert Counter(event["to"] for event in call.find("handoff")) == Counter(
            event["to"] for event in call.find("handoff_completed")
        ), conversation
        assert len(call.find("delegate_start")) == len(call.find("delegate_complete")), conversation
        assert self.started_subtask_count == self.ended_subtask_count, conversation
        assert asyncio.all_tasks() == {asyncio.current_task()}, conversation

    async def assert_active_agent_replies(self):
        call = self.call
        self.llm.steps.clear()
        self.stt.faults.clear()
        for name in "abc":
            call.voice_of(name).failures = 0
        await call.say("hello")
        last = call.find("say")[-1]
        assert last["agent"] == call.session.agent.name == call.voices[-1], call.conversation()
        assert "I see" in last["text"], call.conversation()


pytestmark = pytest.mark.timeout(900 + SEQUENCE_COUNT)
TestRaces = SessionStateMachine.TestCase
TestRaces.settings = settings(
    max_examples=SEQUENCE_COUNT,
    stateful_step_count=14,
    derandomize=True,
    deadline=None,
    database=None,
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
