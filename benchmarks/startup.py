"""How long each command takes to finish, or to listen, on the reference call center."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.calls import servers

COMMANDS = (
    ["--help"],
    ["init", "project"],
    ["check"],
    ["graph"],
    ["chat", "--json"],
    ["calls", "list"],
    ["users", "list"],
    ["worker", "--help"],
)


def run_command(arguments: list[str], directory: str) -> None:
    result = subprocess.run(
        [*servers.HOOKFLASH_COMMAND, *arguments],
        cwd=directory,
        env=servers.build_clean_environment() | servers.LOCAL_MODELS,
        input="",
        capture_output=True,
        text=True,
    )
    if result.returncode:
        sys.exit(f"hookflash {' '.join(arguments)} failed:\n{result.stderr}")


def measure_command_seconds(arguments: list[str]) -> float:
    with tempfile.TemporaryDirectory() as directory:
        if arguments[0] in ("calls", "users"):
            run_command(["users", "add", "someone"], directory)  # so that there are records to open
        started = time.perf_counter()
        run_command(arguments, directory)
        return time.perf_counter() - started


def measure_serve_seconds() -> float:
    started = time.perf_counter()
    with servers.start_reference_call_center():
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is given")
    runs = range(parser.parse_args().runs)
    seconds = {" ".join(command): [measure_command_seconds(command) for _ in runs] for command in COMMANDS}
    seconds["serve, with local models"] = [measure_serve_seconds() for _ in runs]
    medians = {command: round(1000 * statistics.median(times)) for command, times in seconds.items()}
    print(json.dumps({"median_ms": medians}, indent=2))


if __name__ == "__main__":
    main()
