"""Code written for livekit-agents either works, or raises an error that names its replacement."""

import asyncio
from dataclasses import dataclass

import pytest
from livekit import agents
from livekit.agents import RunContext, function_tool, llm

from hookflash import App, AuthorError, TurnHandling, from_livekit
from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time
from tests.support.factories import assert_no_task_left, create_front_agent


@dataclass
class Basket:
    items: int = 0


class Shop(agents.Agent):
    def __init__(self):
        super().__init__(instructions="You sell pens.")
        self.sold = 0

    async def on_enter(self):
        self.session.generate_reply(instructions="Offer a pen.")

    async def on_exit(self):
        self.session.say(f"Sold {self.sold}.")

    async def on_user_turn_completed(self, turn_ctx, new_message):
        turn_ctx.add_message(role="assistant", content="Pens cost two.")

    @function_tool
    async def sell(self, run: RunContext[Basket]) -> str:
        """Sell a pen."""
        self.sold += 1
        run.userdata.items += 1
        await self.update_instructions("You have sold a pen.")
        return "sold"

    @function_tool
    async def leave(self) -> tuple:
        """Go to the till."""
        return Till(), "One pen to pay for."


class Till(agents.Agent):
    def __init__(self):
        super().__init__(instructions="You are the till.")

    async def tts_node(self, text, model_settings):
        async def expand_abbreviations():
            async for chunk in text:
                yield chunk.replace("VAT", "V A T")

        async for frame in agents.Agent.default.tts_node(self, expand_abbreviations(), model_settings):
            yield frame


@virtual_time
async def test_livekit_agent_subclass_is_instantiated_once_per_activation():
    app = App(from_livekit(Shop), userdata=Basket)
    for _ in range(2):
        model = ScriptedLLM("A pen?", tool_call("sell"), tool_call("leave"), "Two with VAT.")
        async with ScriptedCall(app, llm=model) as call:
            await call.say("yes")
            assert call.said() == ["A pen?", "Sold 1.", "Two with VAT."]
            assert call.voices == ["shop", "till"]
            assert call.session.userdata == Basket(1)
            assert "Offer a pen." in model.prompts[0].instructions
            assert "Pens cost two." in model.prompts[1].everything
            assert "You have sold a pen." in model.prompts[2].instructions
            assert call.voice_of("till").texts == ["Two with V A T."]
            call.expect("handoff", from_="shop", to="till", kind="graceful")
            call.expect_no("error")
        assert_no_task_left()


@virtual_time
async def test_run_session_update_agent_is_a_hard_swap():
    @function_tool
    async def jump(run: RunContext) -> None:
        """Swap."""
        run.session.update_agent(Till())

    async with ScriptedCall(
        create_front_agent(jump), llm=ScriptedLLM(tool_call("jump"), "Till here.")
    ) as call:
        await call.say("go")
        call.expect("handoff", to="till", kind="hard")
        assert call.said("till") == ["Till here."]


@virtual_time
async def test_awaiting_agent_task_fails_and_names_replacement():
    @function_tool
    async def collect() -> str:
        """Collect."""
        return await agents.AgentTask(instructions="Ask.")

    async with ScriptedCall(
        create_front_agent(collect), llm=ScriptedLLM(tool_call("collect"), "Sorry.")
    ) as call:
        await call.say("go")
        call.expect("error", source="tool", message="context(run).ask(child_agent)")
        assert call.session.path == ["front"]


def test_unsupported_node_override_is_rejected():
    class CustomNodeAgent(agents.Agent):
        def llm_node(self, chat_ctx, tools, model_settings): ...

    with pytest.raises(AuthorError, match=r"CustomNodeAgent\.llm_node"):
        from_livekit(CustomNodeAgent)


@virtual_time
async def test_toolsets_fillers_and_text_transforms_work():
    class CrmToolset(llm.Toolset):
        setup_count = 0

        async def setup(self):
            self.setup_count += 1
            return self

        @function_tool
        async def search(self, run: RunContext) -> str:
            """Search."""
            await run.session.say("Searching.")
            async with run.with_filler("Nearly there.", delay=0.5):
                await asyncio.sleep(1)
            return "found"

    async def convert_to_uppercase(text):
        async for chunk in text:
            yield chunk.upper()

    crm = CrmToolset(id="crm")
    for _ in range(2):
        model = ScriptedLLM(tool_call("search"), "Found it.")
        async with ScriptedCall(
            create_front_agent(crm, tts_text_transforms=[convert_to_uppercase]), llm=model
        ) as call:
            await call.say("find me")
            assert call.said() == ["Hello.", "Searching.", "Nearly there.", "Found it."]
            assert call.voice_of("front").texts[-1] == "FOUND IT."
    assert crm.setup_count == 1


def test_livekit_turn_handling_options_are_converted_or_rejected():
    options = {"endpointing": {"min_delay": 0.8}, "interruption": {"enabled": False}}
    assert create_front_agent(turn_handling=options).turn_handling == TurnHandling(
        min_delay=0.8, allow_interruptions=False
    )
    with pytest.raises(AuthorError, match="cannot set turn_detection"):
        create_front_agent(turn_handling={"turn_detection": "stt"})
