"""How long `hookflash check` takes on generated ABL projects: `python -m benchmarks.check`."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AGENT_COUNTS = (10, 1000)
RUN_COUNT = 3

AGENT = """\
AGENT: Desk_{number}
GOAL: "Handle case {{{{case_id}}}} at desk {number}"
INTENTS:
  onward_{number}: "Wants the next desk."
GATHER:
  case_id:
    PROMPT: "What is the case number?"
  amount_{number}:
    PROMPT: "How much is case {{{{case_id}}}} for, at desk {number}?"
    TYPE: money
HANDOFF:
  - TO: {target}
    WHEN: intent.category == "onward_{number}" AND case_id IS SET
    PASS: [case_id]
    SUMMARY: "Desk {number} sent case {{{{case_id}}}} on."
COMPLETE:
  - WHEN: amount_{number} <= 500
    RESPOND: "Desk {number} has noted {{{{amount_{number}}}}}."
FALLBACK: "Desk {number} cannot help with that."
"""


def write_project(root: Path, agent_count: int) -> None:
    """A chain of agents, each with its own conditions and templates, and one broken route to find."""
    (root / "agents").mkdir()
    for number in range(agent_count):
        target = f"Desk_{number + 1}" if number + 1 < agent_count else "Nobody"
        (root / "agents" / f"desk-{number}.agent.abl").write_text(AGENT.format(number=number, target=target))


def measure_check_seconds(root: Path) -> float:
    command = [str(Path(sys.executable).with_name("hookflash")), "check", str(root), "--json"]
    started = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True)
    elapsed = time.perf_counter() - started
    codes = [diagnostic["code"] for diagnostic in json.loads(result.stdout)]
    if codes != ["INVALID_HANDOFF_TARGET"]:
        sys.exit(f"expected only INVALID_HANDOFF_TARGET, found {codes[:5]}")
    return elapsed


def main() -> None:
    results = {}
    for agent_count in AGENT_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            write_project(Path(directory), agent_count)
            times = [measure_check_seconds(Path(directory)) for _ in range(RUN_COUNT)]
        results[f"check_{agent_count}_agents_s"] = round(statistics.median(times), 2)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
