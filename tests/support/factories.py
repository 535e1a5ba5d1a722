"""Factories for the agents, tools and hooks that several tests use, and queries on a scripted call."""

import asyncio

from hookflash import Agent, RunContext, function_tool, request_handoff

ANNOUNCEMENT = "Transferring you to billing now, please hold the line."
LONG_MESSAGE = "This is a long line that takes several seconds to say from its start to its very end."


class HookRecorder:
    """Records the start of each `on_enter` and `on_exit` hook in `log`."""

    def __init__(self):
        self.log = []

    def create_hooks(self, name, *, enter_seconds=0.0, exit_seconds=0.0):
        async def on_enter(ctx):
            self.log.append(f"enter {name}")
            await asyncio.sleep(enter_seconds)

        async def on_exit(ctx):
            self.log.append(f"exit {name}")
            await asyncio.sleep(exit_seconds)

        return {"on_enter": on_enter, "on_exit": on_exit}

    def assert_paired(self):
        entered = []
        for entry in self.log:
            action, name = entry.split()
            if action == "enter":
                entered.append(name)
            else:
                assert entered and entered.pop() == name, self.log
        assert not entered, self.log


def create_transfer_tool(target, name="transfer", returns=None, **options):
    @function_tool(name=name, description="Hand the caller over.")
    async def tool(run: RunContext) -> None:
        request_handoff(run, target, returns, **options)

    return tool


def create_slow_tool(duration_seconds, completed_runs, name="lookup"):
    @function_tool(name=name, description="Look something up.")
    async def tool() -> str:
        await asyncio.sleep(duration_seconds)
        completed_runs.append(name)
        return "balance 42"

    return tool


def create_billing_agent(**options):
    return Agent("billing", "You are billing.", **{"opening": "Introduce yourself."} | options)


def create_front_agent(*tools, **options):
    return Agent("front", "You are the front desk.", tools=tools, **{"greeting": "Hello."} | options)


def get_history_texts(call, role):
    return [item.text_content for item in call.session.history.items if getattr(item, "role", "") == role]


def get_tool_outputs(call):
    return [item.output for item in call.session.history.items if item.type == "function_call_output"]


def assert_no_task_left():
    assert asyncio.all_tasks() == {asyncio.current_task()}
