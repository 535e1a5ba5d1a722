"""`hookflash chat` and `hookflash test`, run as subprocesses."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.realtime

PROJECT = """
from hookflash import Agent, App, Complete, Gather, Handoff

sales = Agent("sales", greeting="Sales.")
billing = Agent(
    "billing",
    gather=[Gather("invoice_id", "Which invoice?", type="id"), Gather("sure", "Sure?", type=bool)],
    complete=[Complete(respond="Noted {{invoice_id}} for {{caller.number}} in {{today.year}}, {{tier}}.")],
)
entry = Agent("front", handoffs=[Handoff(billing, when='key == "1"'), Handoff(sales, when='key == "2"')])
app = App(entry, state={"tier": "basic"})
"""


def run_hookflash(project_directory, *arguments, stdin=b""):
    (project_directory / "app.py").write_text(PROJECT)
    command = [sys.executable, "-c", "from hookflash.cli.main import main; main()", *arguments]
    return subprocess.run(command, input=stdin, cwd=project_directory, capture_output=True, timeout=180)


def test_chat_prints_events_and_resumes_a_thread_after_a_restart(tmp_path):
    chat_arguments = [
        "chat",
        "app.py",
        "--json",
        "--thread",
        "t",
        "--caller",
        "+15550100",
        "--now",
        "2031-01-02",
    ]
    first = run_hookflash(
        tmp_path, *chat_arguments, "--state", '{"tier": "gold"}', stdin=b"\xef\xbb\xbf/keys 1\r\n\r\n4071\r\n"
    )
    events = [json.loads(line) for line in first.stdout.splitlines()]
    assert {
        "event": "handoff",
        "from": "front",
        "to": "billing",
        "kind": "graceful",
        "returnExpected": False,
    } in events
    assert events[-1] == {"event": "close", "reason": "caller_hung_up"}

    second = run_hookflash(tmp_path, *chat_arguments, stdin=b"yes")
    messages = [
        event["text"] for event in map(json.loads, second.stdout.splitlines()) if event["event"] == "say"
    ]
    assert messages == ["Welcome back.", "Sure?", "Noted 4071 for +15550100 in 2031, gold."]
    assert (first.returncode, second.returncode) == (0, 0)


SCENARIOS = """
name: pays
turns:
  - keys: 1
    expect: [{handoff: billing}, {handoff_completed: {outcome: success}}]
  - say: 0071
    expect: {field: {name: invoice_id, value: 0071}}
  - say: no
    expect: [{say: noted 0071}, close]
forbid: error
---
name: goes quiet
turns:
  - silence: 600
    expect: {close: caller_silent}
---
name: is wrong
turns:
  - say: hello
    forbid: {say: sorry}
"""


def test_scenarios_report_passes_failures_and_uncovered_routes(tmp_path):
    (tmp_path / "scenarios").mkdir()
    (tmp_path / "scenarios" / "all.yml").write_text(SCENARIOS, encoding="utf-8-sig", newline="\r\n")
    result = run_hookflash(tmp_path, "test", "app.py")
    output = result.stdout.decode()
    assert result.returncode == 1
    assert "FAIL is wrong: expected no say event" in output
    assert "  caller: hello" in output
    assert output.splitlines()[-2:] == ["not covered: front -> sales", "2 passed, 1 failed"]
