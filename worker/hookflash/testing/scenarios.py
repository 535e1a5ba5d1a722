"""Runs scenarios against a project, and computes route coverage."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

from hookflash.graph.calls import Caller
from hookflash.graph.graph import Graph
from hookflash.graph.routes import ANY_AGENT, iter_routes
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.testing.call import ScriptedCall
from hookflash.testing.clock import VirtualTimeLoop, create_fixed_clock
from hookflash.testing.scenario_audio import SynthesizedUtterance, synthesize_utterance
from hookflash.testing.scenario_file import Expectations, Scenario, ScenarioTurn

Route = tuple[str, str]


async def run_scenario(
    graph: Graph, scenario: Scenario, utterances: Mapping[str, SynthesizedUtterance] | None
) -> tuple[str | None, set[Route]]:
    """Return the failure message or None, and the covered routes.

    If `utterances` is None, run a text call.
    """
    scenario_utterances = (
        {turn.say: utterances[turn.say] for turn in scenario.turns if turn.say} if utterances else {}
    )

    async def speak(text: str) -> bytes:
        return scenario_utterances[text].audio

    call = ScriptedCall(
        graph,
        voice=utterances is not None,
        real_models=True,
        speak=speak,
        caller=Caller(scenario.caller, scenario.dialled),
        entry=scenario.entry,
        state=scenario.state,
        now=create_fixed_clock(scenario.now, graph.app.timezone),
    )
    try:
        async with call:
            await call.settle()
            for turn_number, turn in enumerate(scenario.turns, 1):
                since = len(call.events)
                if call.session.closed:
                    call.fail(f"the call ended before turn {turn_number}")
                await _run_turn(call, turn)
                _assert_expectations(call, turn, since)
            _assert_expectations(call, scenario, 0)
    except AssertionError as failure:
        notes = [
            f"  the STT misrecognized every synthesis of {text!r}; "
            f"the last transcript was {utterance.mismatched_transcript!r}"
            for text, utterance in scenario_utterances.items()
            if utterance.mismatched_transcript is not None
        ]
        return "\n".join([str(failure), *notes]), _get_covered_routes(call.events)
    return None, _get_covered_routes(call.events)


async def synthesize_utterances(
    graph: Graph, scenarios: Iterable[Scenario]
) -> dict[str, SynthesizedUtterance]:
    model_resolver = ModelResolver(graph.app, {}, lambda *_: None)
    texts = dict.fromkeys(turn.say for scenario in scenarios for turn in scenario.turns if turn.say)
    try:
        return {text: await synthesize_utterance(text, model_resolver, graph.entry) for text in texts}
    finally:
        await model_resolver.cache.aclose()


async def _run_turn(call: ScriptedCall, turn: ScenarioTurn) -> None:
    loop = asyncio.get_running_loop()
    if turn.say:
        await call.say(turn.say)
    elif turn.keys:
        await call.press(turn.keys)
    elif turn.silence and isinstance(loop, VirtualTimeLoop) and not call.line.has_audio:
        loop.skip_waits(True)
        try:
            await call.stay_silent(turn.silence)
        finally:
            loop.skip_waits(False)
    elif turn.silence:
        await call.stay_silent(turn.silence)
    else:
        await call.hang_up()


def _assert_expectations(call: ScriptedCall, expectations: Expectations, since: int) -> None:
    for event_type, expected_fields in expectations.expect:
        call.expect(event_type, since=since, **expected_fields)
    for event_type, expected_fields in expectations.forbid:
        call.expect_no(event_type, since=since, **expected_fields)


def _get_covered_routes(events: Iterable[dict[str, Any]]) -> set[Route]:
    covered_routes, active_agent = set(), ""
    for event in events:
        if event["event"] == "agent":
            active_agent = event["agent"]
        elif event["event"] in ("handoff", "delegate_start"):
            covered_routes |= {(event["from"], event["to"]), (ANY_AGENT.name, event["to"])}
        elif event["event"] == "escalation":
            covered_routes |= {
                (source, f"queue {event['queue']}") for source in (active_agent, ANY_AGENT.name)
            }
    return covered_routes


def list_routes(graph: Graph) -> set[Route]:
    return {
        (
            route.origin.name,
            f"queue {route.target.name}" if route.target.kind == "queue" else route.target.name,
        )
        for route in iter_routes(graph)
        if route.origin.kind in ("agent", "any")
    }
