"""Starts the provider and the systems under test, each as a process on a loopback port."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from benchmarks.calls.provider import Delays
from benchmarks.calls.synthesis import OUTPUT_DIRECTORY, ROOT

PIPECAT_PACKAGES = ("pipecat-ai[openai,silero,websocket]==1.15.0", "fastapi", "uvicorn")
HOOKFLASH_COMMAND = (sys.executable, "-c", "from hookflash.cli.main import main; main()")
LOCAL_MODELS = {
    "HOOKFLASH_STT": "local/whisper-base.en",
    "HOOKFLASH_TTS": "local/piper",
    "HOOKFLASH_LLM": "none",
}
_SYSTEMS_DIRECTORY = Path(__file__).parent / "systems"
_START_TIMEOUT_SECONDS = 600
"""A first start downloads models."""


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    port: int

    @property
    def call_url(self) -> str:
        return f"ws://127.0.0.1:{self.port}/call"

    def get_cpu_seconds(self) -> float:
        processes = [self.process, *self.process.children(recursive=True)]
        return sum(sum(member.cpu_times()[:4]) for member in processes)


def build_clean_environment() -> dict[str, str]:
    """Omits the user's settings and keys, so that defaults are measured and no hosted API is called."""
    excluded_prefixes = ("HOOKFLASH_", "OPENAI_", "LIVEKIT_", "OTEL_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)}
    python_path = os.pathsep.join([str(ROOT), str(ROOT / "worker")])
    return inherited | {"PYTHONPATH": python_path, "ORT_DISABLE_TELEMETRY": "1"}


@contextmanager
def run_server(name: str, command: Sequence[str], settings: Mapping[str, str]) -> Iterator[Server]:
    """Runs `command` in an empty directory. The port is in $PORT, and replaces `{port}` in `command`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log_path = OUTPUT_DIRECTORY / f"{name}.log"
    log_path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as directory, log_path.open("w") as log:
        process = psutil.Popen(
            [part.format(port=port) for part in command],
            env=build_clean_environment() | {"PORT": str(port), "HOOKFLASH_DATA_DIR": directory, **settings},
            cwd=directory,
            stdout=log,
            stderr=log,
        )
        try:
            deadline = time.monotonic() + _START_TIMEOUT_SECONDS
            while not _is_listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{name} did not start:\n{log_path.read_text()[-2000:]}")
                time.sleep(0.02)
            yield Server(process, port)
        finally:
            with suppress(psutil.NoSuchProcess):
                for member in (*process.children(recursive=True), process):
                    member.kill()
            process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_provider(delays: Delays, voices: Sequence[str]) -> AbstractContextManager[Server]:
    settings = {"DELAYS": json.dumps(asdict(delays)), "VOICES": json.dumps(voices)}
    return run_server("provider", [sys.executable, "-m", "benchmarks.calls.provider"], settings)


def start_reference_call_center() -> AbstractContextManager[Server]:
    return run_server("hookflash-local", [*HOOKFLASH_COMMAND, "serve", "--port", "{port}"], LOCAL_MODELS)


@dataclass(frozen=True)
class Launcher:
    provider_port: int
    streaming_stt: bool = False
    pipecat_python: Path | None = None

    def start(self, system: str, project: str = "tool") -> AbstractContextManager[Server]:
        """`system` is hookflash or a peer such as livekit-tuned. Only hookflash has other projects."""
        framework, _, tuning = system.partition("-")
        if framework == "hookflash":
            source = "bank_on_hookflash.py" if project == "bank" else "on_hookflash.py"
            command = [*HOOKFLASH_COMMAND, "serve", str(_SYSTEMS_DIRECTORY / source), "--port", "{port}"]
        else:
            python = (self.pipecat_python or _install_pipecat()) if framework == "pipecat" else sys.executable
            command = [os.path.abspath(python), "-m", f"benchmarks.calls.systems.on_{framework}"]
        settings = {
            "OPENAI_API_KEY": "unused",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{self.provider_port}/v1",
            "PROJECT": project,
            "TUNING": tuning,
            "STT": "streaming" if self.streaming_stt else "batch",
        }
        return run_server(f"{system}-{project}", command, settings)


def _install_pipecat() -> Path:
    """Installs Pipecat in a separate environment, because its pins conflict with livekit's."""
    directory = OUTPUT_DIRECTORY / "pipecat"
    python, marker_path = directory / "bin" / "python", directory / "installed"
    if not marker_path.exists():
        print(f"Installing Pipecat in {directory}, once.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", directory], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PIPECAT_PACKAGES], check=True)
        marker_path.touch()
    return python
