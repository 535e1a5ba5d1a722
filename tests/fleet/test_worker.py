"""`hookflash worker` as a child process."""

import json
import signal
from importlib.util import find_spec

import pytest

from tests.fleet.project import PROJECT_PATH
from tests.support.cli_process import CliProcess
from tests.support.polling import wait_until
from tests.support.tone_models import synthesize_speech

pytestmark = pytest.mark.realtime


@pytest.mark.skipif(not find_spec("piper"), reason="needs the local extra")
@pytest.mark.cpu_heavy
async def test_a_spoken_call_to_the_reference_call_centre_goes_through_a_handoff(start_command, callers):
    worker = await (await start_command("worker")).wait_until_ready()
    app = await callers.place_call()
    await wait_until(app.get_final_transcripts, timeout=60)
    await app.send_audio(synthesize_speech("I was charged twice on my bill."))
    await wait_until(lambda: any("invoice" in line for line in app.get_final_transcripts()), timeout=60)
    assert {"hookflash.agent": "billing"} in app.attributes
    assert any(sender == "caller" and "twice" in text for _, sender, _, text in app.streams)
    assert len(app.loud_packet_times) > 50
    assert "livekit.agents" not in worker.output, "job threads have nothing to warn of"


async def wait_for_readiness(worker, code, status):
    async def has_expected_readiness():
        actual_code, body = await worker.fetch_path("/readyz")
        return (actual_code, json.loads(body)["status"]) == (code, status)

    await wait_until(has_expected_readiness)


async def test_a_worker_is_not_ready_while_it_reconnects_and_its_calls_continue(
    start_command, callers, fake_livekit
):
    worker = await (await start_command("worker", PROJECT_PATH)).wait_until_ready()
    app = await callers.place_call()
    await wait_until(app.get_final_transcripts)
    await fake_livekit.set_workers_allowed(False)
    try:
        await wait_for_readiness(worker, 503, "reconnecting")
        assert (await worker.fetch_path("/healthz"))[0] == 200
        await app.send_text("still there?")
        await wait_until(lambda: "The front desk heard you." in app.get_final_transcripts())
    finally:
        await fake_livekit.set_workers_allowed(True)
    await wait_for_readiness(worker, 200, "ready")
    await wait_until((await callers.place_call()).get_final_transcripts)


async def test_a_drain_refuses_new_calls_and_lets_live_ones_finish(start_command, callers):
    worker = await (await start_command("worker", PROJECT_PATH)).wait_until_ready()
    assert (await worker.fetch_path("/readyz"))[0] == 200
    app = await callers.place_call()
    await wait_until(app.get_final_transcripts)

    worker.process.send_signal(signal.SIGTERM)
    await wait_for_readiness(worker, 503, "draining")
    assert (await worker.fetch_path("/healthz"))[0] == 200
    late_caller = await callers.place_call()
    await app.send_text("still there?")
    await wait_until(lambda: "The front desk heard you." in app.get_final_transcripts())
    assert not late_caller.room.remote_participants

    await app.hang_up()
    assert await worker.wait_for_exit() == 0
    assert "Traceback" not in worker.output


async def test_a_worker_that_loses_its_server_ends_its_calls_and_fails(
    start_command, callers, fake_livekit, livekit
):
    worker = await start_command(
        "worker", PROJECT_PATH, HOOKFLASH_LIVEKIT_RETRIES="1", HOOKFLASH_DRAIN_SECONDS="0.2"
    )
    await worker.wait_until_ready()
    app = await callers.place_call()
    await wait_until(app.get_final_transcripts)
    await fake_livekit.set_workers_allowed(False)
    try:
        assert await worker.wait_for_exit() == 1
    finally:
        await fake_livekit.set_workers_allowed(True)
    assert f"cannot reach LiveKit at {livekit.settings.url}" in worker.output
    assert livekit.settings.api_secret.get_secret_value() not in worker.output
    await wait_until(lambda: app.disconnected)
    assert app.attributes[-1] == {"hookflash.end_reason": "shutdown"}


async def test_missing_settings_are_named():
    async with CliProcess(
        {"LIVEKIT_URL": "livekit.example.com", "LIVEKIT_API_SECRET": "hush"}, "worker", PROJECT_PATH
    ) as worker:
        assert await worker.wait_for_exit() == 1
    assert "LIVEKIT_URL: it must look like wss://" in worker.output
    assert "LIVEKIT_API_KEY is not set" in worker.output
    assert "hush" not in worker.output
