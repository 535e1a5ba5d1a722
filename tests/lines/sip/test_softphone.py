"""Codecs, transports and encryption, against Debian's baresip."""

import shutil
import subprocess

import pytest

from tests.support.polling import wait_until
from tests.support.sip.softphone import MODULE_DIRECTORY, run_softphone
from tests.support.tone_analysis import generate_tone, measure_tone_seconds

pytestmark = [
    pytest.mark.realtime,
    pytest.mark.skipif(not MODULE_DIRECTORY.exists(), reason="needs baresip (Debian: baresip-core)"),
]


@pytest.fixture
def certificate(tmp_path):
    if shutil.which("openssl") is None:
        pytest.skip("needs openssl")
    path = tmp_path / "both.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=127.0.0.1"
    path.write_bytes(
        subprocess.run([*command.split(), "-keyout", "-"], check=True, capture_output=True).stdout
    )
    return path


async def assert_two_way_audio(endpoint, read_received_audio, frequency_hz, rate, channels=1):
    handler = await endpoint.wait_for_call()
    assert (handler.line.caller.number, handler.line.caller.name) == ("2001", "Soft Phone")
    await wait_until(lambda: measure_tone_seconds(frequency_hz, handler.received_audio) >= 0.2)
    handler.line.play(generate_tone(frequency_hz + 300, 2))
    await wait_until(
        lambda: measure_tone_seconds(frequency_hz + 300, read_received_audio(), rate * channels) >= 0.2
    )
    return handler


@pytest.mark.parametrize(
    ("codec", "frequency_hz", "rate", "channels"),
    [("PCMA", 1000, 8000, 1), ("G722/16000/1", 5000, 16_000, 1), ("opus/48000/2", 1000, 48_000, 2)],
)
async def test_each_codec_carries_audio_both_ways(endpoint, tmp_path, codec, frequency_hz, rate, channels):
    uri = await endpoint.open()
    async with run_softphone(
        tmp_path, uri, generate_tone(frequency_hz, 30), account=f"audio_codecs={codec}"
    ) as read_received_audio:
        handler = await assert_two_way_audio(endpoint, read_received_audio, frequency_hz, rate, channels)
    assert await handler.wait_for_hangup() == "hangup"


@pytest.mark.parametrize("srtp", ["optional", "required"])
async def test_tls_with_srtp(endpoint, tmp_path, certificate, srtp):
    await endpoint.open(certificate=certificate, srtp=srtp, secret="0123456789abcdef")
    uri = f"sip:hookflash@127.0.0.1:{endpoint.port + 1};transport=tls;secret=0123456789abcdef"
    async with run_softphone(
        tmp_path, uri, generate_tone(1000, 30), account="audio_codecs=PCMU;mediaenc=srtp-mand"
    ) as read_received_audio:
        await assert_two_way_audio(endpoint, read_received_audio, 1000, 8000)
    assert "SRTP is Enabled" in (tmp_path / "softphone" / "log").read_text()
