"""Text calls to ABL projects, with no LLM."""

from contextlib import aclosing

from hookflash import AgentSession
from hookflash.lines.text import TextLine
from hookflash.project.loading import load_project
from tests.support.abl_projects import HIRE, HIRE_TOOLS, LIBRARY, PARCEL, write_files


async def run_call(project_directory, text, *turns, tools=""):
    write_files(project_directory, {"agents/a.agent.abl": text, "tools/tools.py": tools})
    line, events = TextLine(), []
    async with aclosing(AgentSession(load_project(project_directory), line, llm=False)) as session:
        session.subscribe(lambda event: events.append(event.to_json()))
        await session.start()
        await session.wait_idle()
        for turn in turns:
            line.type(turn)
            await session.wait_idle()
    assert not filter_events("error", events)
    return events


def filter_events(event_type, events):
    return [event for event in events if event["event"] == event_type]


def get_agent_messages(events):
    return [(event["agent"], event["text"]) for event in filter_events("say", events)]


async def test_permanent_handoff_does_not_prompt_for_passed_field(tmp_path):
    events = await run_call(tmp_path, LIBRARY, "I need to renew a book I borrowed", "88213", "Middlemarch")
    [handoff], [completed] = filter_events("handoff", events), filter_events("handoff_completed", events)
    assert (handoff["to"], handoff["returnExpected"]) == ("Renewals", False)
    assert completed["outcome"] == "success" and completed["durationMs"] >= 0
    assert get_agent_messages(events)[-2:] == [
        ("Renewals", "Which title?"),
        ("Renewals", "Renewed Middlemarch on card 88213."),
    ]
    assert not filter_events("handoff_condition_check", events[events.index(handoff) :])
    assert not filter_events("delegate_start", events)


async def test_unmatched_request_stays_with_router(tmp_path):
    events = await run_call(tmp_path, LIBRARY, "88213", "What will the weather be like")
    assert not filter_events("handoff", events)
    assert [event["event"] for event in events if event["event"] in ("user", "say")][-2:] == ["user", "say"]


async def test_child_returns_mapped_field(tmp_path):
    events = await run_call(tmp_path, PARCEL, "LS14AP")
    assert filter_events("handoff", events)[0]["returnExpected"] is True
    assert filter_events("handoff_return_handler", events)[0]["mappedFields"] == ["postcode"]
    assert get_agent_messages(events) == [
        ("Address_Check", "What is your postcode?"),
        ("Address_Check", "Got it."),
        ("Redelivery", "We will come back to LS14AP tomorrow."),
    ]


async def test_braces_in_user_text_are_not_rendered(tmp_path):
    events = await run_call(
        tmp_path, LIBRARY, "Please renew my book", "88213", "The {{ card_number }} mystery"
    )
    assert get_agent_messages(events)[-1][1] == "Renewed The {{ card_number }} mystery on card 88213."


async def test_delegate_produces_no_speech(tmp_path):
    events = await run_call(tmp_path, HIRE, "three days", tools=HIRE_TOOLS)
    assert filter_events("delegate_complete", events)[0]["outcome"] == "success"
    assert get_agent_messages(events) == [
        ("Van_Hire", "For how many days?"),
        ("Van_Hire", "That comes to 120 pounds."),
    ]


async def test_trigger_escalates_to_its_queue(tmp_path):
    requested = filter_events("escalation", await run_call(tmp_path, HIRE, "forty five", tools=HIRE_TOOLS))[0]
    assert (requested["queue"], requested["reason"]) == ("contracts", "A long hire")
