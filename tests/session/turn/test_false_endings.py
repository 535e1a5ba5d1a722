"""The caller continues a turn just after endpointing, as the agent's reply starts."""

import pytest

from hookflash import Agent, Complete, Gather, Handoff, Intent, function_tool
from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time
from tests.support.factories import HookRecorder, create_front_agent, get_history_texts

CARDS = Intent("cards", "A lost or replacement card.", examples=["I lost my card", "I need a new card"])
PASSWORDS = Intent(
    "passwords",
    "A forgotten password.",
    examples=["I forgot my password", "Reset my online banking password"],
)
FIRST_PART = "I need a new card."
OTHER_REQUEST = "password I mean, I forgot my online banking password, please reset my password."


def create_router(hooks, **route_options):
    address = Gather("address", "What is your postal address?", max_retries=0)
    cards = Agent("cards", greeting="This is the card desk.", gather=[address], **hooks.create_hooks("cards"))
    passwords = Agent("passwords", greeting="This is the password desk.")
    routes = [Handoff(cards, intent=CARDS, **route_options), Handoff(passwords, intent=PASSWORDS)]
    return create_front_agent(handoffs=routes, **hooks.create_hooks("front"))


async def speak_in_two_parts(call, first_part, second_part, after=0.3):
    await call.settle()
    await call.speak(first_part)
    await call.interrupt(second_part, after=after)


@pytest.mark.parametrize("route_options", [{}, {"announce": "Transferring you now."}, {"come_back": True}])
@virtual_time
async def test_merged_turn_selects_route(route_options):
    hooks = HookRecorder()
    async with ScriptedCall(create_router(hooks, **route_options)) as call:
        await speak_in_two_parts(call, FIRST_PART, OTHER_REQUEST)
        assert call.session.path == ["front", "cards", "front", "passwords"]
        assert call.said()[-1] == "This is the password desk."
        assert get_history_texts(call, "user") == [FIRST_PART, OTHER_REQUEST]
    hooks.assert_paired()


@virtual_time
async def test_continuation_does_not_answer_target_prompt():
    async with ScriptedCall(create_router(HookRecorder())) as call:
        await speak_in_two_parts(call, "I lost my card.", "Can you send me a new one?")
        assert call.session.path == ["front", "cards"]
        assert call.session.fields == {}
        assert call.said()[-2:] == ["This is the card desk.", "What is your postal address?"]


@pytest.mark.parametrize(
    ("second_part", "final_agent"), [("No, my router.", "support"), ("In May.", "billing")]
)
@virtual_time
async def test_llm_routes_merged_turn(second_part, final_agent):
    def generate_reply(prompt):
        if "transfer_to_support" not in prompt.tools:
            return "How can this desk help you?"
        return tool_call(
            "transfer_to_support" if "router" in prompt.said_by("user")[-1] else "transfer_to_billing"
        )

    routes = [Handoff(Agent(name, opening="Go.")) for name in ("billing", "support")]
    async with ScriptedCall(
        create_front_agent(handoffs=routes), llm=ScriptedLLM(otherwise=generate_reply)
    ) as call:
        await speak_in_two_parts(call, "It is about my bill.", second_part)
        assert call.session.agent.name == final_agent
        assert call.session.path.count("billing") == 1
        call.expect("say", agent=final_agent, interrupted=False, times=1)


@virtual_time
async def test_both_parts_form_one_value_and_do_not_answer_next_prompt():
    fields = [Gather("company", "Which company?"), Gather("reason", "And what is the payment for?")]
    async with ScriptedCall(Agent("clerk", gather=fields)) as call:
        await speak_in_two_parts(call, "Acme Water", "and Power")
        assert call.session.fields == {"company": "Acme Water and Power"}
        assert call.said()[-1] == "And what is the payment for?"


@virtual_time
async def test_false_ending_consumes_no_retry():
    field = Gather("plan", "Which plan would you like?", options=["basic", "premium"], max_retries=1)
    async with ScriptedCall(
        Agent("clerk", gather=[field], complete=[Complete(respond="{{ plan }}")])
    ) as call:
        await speak_in_two_parts(call, "Probably the bigger", "kind of thing")
        await call.say("premium")
        assert call.said()[-1] == "premium"


@virtual_time
async def test_speech_after_prompt_playout_is_a_new_turn():
    fields = [Gather("company", "Which company?"), Gather("reason", "And what is the payment for, please?")]
    async with ScriptedCall(Agent("clerk", gather=fields)) as call:
        await speak_in_two_parts(call, "Acme Water", "March bill", after=1.8)
        assert call.session.fields == {"company": "Acme Water", "reason": "March bill"}


@virtual_time
async def test_continuation_does_not_repeat_tool_call():
    payments = []

    @function_tool
    async def pay(amount: float) -> None:
        """Pay the amount."""
        payments.append(amount)

    intent = Intent("payment", "Paying a bill.", examples=["I want to pay my bill"])
    child = Agent(
        "payer",
        gather=[Gather("amount", type="money", default=50)],
        complete=[Complete(call=pay, respond="That is paid now.")],
    )
    async with ScriptedCall(
        create_front_agent(handoffs=[Handoff(child, intent=intent, come_back=True)])
    ) as call:
        await speak_in_two_parts(call, "I want to pay my bill.", "if that works")
        assert payments == [50]


@virtual_time
async def test_second_part_of_sensitive_value_is_masked():
    fields = [
        Gather("pin", "Your PIN?", type="id", sensitive=True),
        Gather("reason", "What do you need today?"),
    ]
    async with ScriptedCall(Agent("clerk", gather=fields)) as call:
        await speak_in_two_parts(call, "nine eight", "three six")
        assert get_history_texts(call, "user") == ["[hidden]", "[hidden]"]
        assert list(call.session.fields) == ["pin"]


@pytest.mark.parametrize("second_part", ["Wait.", "Sorry, hold on.", "Okay."])
@virtual_time
async def test_interjection_over_announcement_costs_no_routing_request(second_part):
    routes = [Handoff(Agent(name, greeting="Go on."), announce="Transferring you now.") for name in "ab"]
    llm = ScriptedLLM(tool_call("transfer_to_a"), otherwise="I am listening.")
    async with ScriptedCall(Agent("front", greeting="Hello.", handoffs=routes), llm=llm) as call:
        await speak_in_two_parts(call, "It is about my bill.", second_part)
        assert sum("transfer_to_b" in prompt.tools for prompt in llm.prompts) == 1
