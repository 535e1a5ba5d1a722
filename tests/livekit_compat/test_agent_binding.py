import pytest
from livekit import agents
from livekit.agents import llm

from hookflash import AuthorError
from hookflash.livekit_compat.agent_binding import bind_agent, translate_agent_task_error
from hookflash.livekit_compat.detached_session import DetachedAgentSession


class ShopAgent(agents.Agent):
    has_entered = False

    async def on_enter(self):
        self.has_entered = True


async def test_a_bound_agent_uses_the_given_session_and_history_and_skips_its_hooks():
    agent, session, history = ShopAgent(instructions="Sell."), DetachedAgentSession(), llm.ChatContext()
    with pytest.raises(RuntimeError):
        _ = agent.session
    bind_agent(agent, ShopAgent, session, lambda: history)
    await agent.on_enter()
    assert (agent.session, agent.chat_ctx, agent.has_entered) == (session, history, False)
    assert isinstance(agent, ShopAgent)


async def test_livekits_error_for_an_awaited_agent_task_is_recognized():
    with pytest.raises(RuntimeError) as raised:
        await agents.AgentTask(instructions="Ask.")
    assert isinstance(translate_agent_task_error(raised.value), AuthorError)


def test_other_errors_are_unchanged():
    error = RuntimeError("unrelated")
    assert translate_agent_task_error(error) is error
