"""The echo canceller, on synthetic voices. The far end plays what it is sent and returns 20 ms frames."""

import asyncio
import itertools

import numpy as np
import pytest

from hookflash.audio.format import SAMPLE_RATE
from hookflash.desk.conference.bridge import ConferenceBridge
from hookflash.desk.conference.paced_player import PacedPlayer
from hookflash.lines.callbacks import LineCallbacks
from hookflash.session.media.echo_filter import EchoFilter
from hookflash.speech import echo_tracker
from hookflash.speech.echo import EchoCanceller
from hookflash.speech.echo_path import SEARCH_SAMPLES, find_echo
from hookflash.tasks import now
from hookflash.testing import virtual_time
from hookflash.testing.line import ScriptedLine
from tests.speech.signals import make_noise, make_voice, to_pcm

FRAME_SAMPLES = 320
LEAD_SAMPLES = 1600
AGENT_AUDIO = make_voice(4, seed=1)
SAMPLE_COUNT = 5 * SAMPLE_RATE


def pad_audio(samples, start_seconds):
    padded = np.zeros(SAMPLE_COUNT)
    start = round(start_seconds * SAMPLE_RATE)
    padded[start : start + len(samples)] = samples[: SAMPLE_COUNT - start]
    return padded


def make_echo(gain_db, delay_seconds):
    """Return the agent's voice through a telephone band-pass filter."""
    frequencies = np.fft.rfftfreq(SAMPLE_COUNT, 1 / SAMPLE_RATE)
    high_pass = 1j * frequencies / (300 + 1j * frequencies)
    response = 10 ** (gain_db / 20) * high_pass**2 / (1 + (frequencies / 3400) ** 16)
    return np.fft.irfft(np.fft.rfft(pad_audio(AGENT_AUDIO, delay_seconds)) * response)


async def cancel_echo(inbound):
    """Return the output, and the number of samples that were buffered after each frame."""
    output = bytearray()
    canceller = EchoCanceller(output.extend)
    canceller.add_playout(to_pcm(AGENT_AUDIO[:LEAD_SAMPLES]))
    buffered_counts = []
    for start in range(0, len(inbound), FRAME_SAMPLES):
        canceller.add_playout(to_pcm(AGENT_AUDIO[LEAD_SAMPLES + start :][:FRAME_SAMPLES]))
        await asyncio.sleep(FRAME_SAMPLES / SAMPLE_RATE)
        canceller.push(to_pcm(inbound[start : start + FRAME_SAMPLES]))
        buffered_counts.append(start + FRAME_SAMPLES - len(output) // 2)
    await asyncio.sleep(1)
    assert len(output) == 2 * len(inbound)
    return np.frombuffer(output, np.int16).astype(float), buffered_counts


@pytest.mark.parametrize("noise_rms", [0, 20])
@pytest.mark.parametrize(("gain_db", "delay_seconds"), [(-15, 0), (-15, 0.4), (-25, 0.13), (-35, 0.25)])
@virtual_time
async def test_echo_is_removed_from_its_first_syllable(gain_db, delay_seconds, noise_rms):
    output, _ = await cancel_echo(make_echo(gain_db, delay_seconds) + make_noise(5, noise_rms))
    assert np.abs(output).max() <= 32 + 5 * noise_rms


@pytest.mark.parametrize("jump_seconds", [-0.06, 0.013, 0.1])
@virtual_time
async def test_echo_is_removed_when_its_delay_changes(jump_seconds):
    before, after = make_echo(-15, 0.2), make_echo(-15, 0.2 + jump_seconds)
    output, _ = await cancel_echo(np.concatenate([before[:35_000], after[35_000:]]))
    assert np.abs(output).max() <= 32


@virtual_time
async def test_caller_at_echo_level_is_preserved_and_echo_is_subtracted():
    caller, echo = pad_audio(make_voice(1, seed=2, peak=3500), 2.5), make_echo(-15, 0.3)
    output, _ = await cancel_echo(caller + echo)
    assert np.sum((output - caller) ** 2) < np.sum(caller**2) / 20


@pytest.mark.parametrize("peak", [300, 20_000])
@virtual_time
async def test_echo_free_line_is_neither_delayed_nor_altered(peak):
    caller = pad_audio(make_voice(2, seed=2, peak=peak), 1.3)
    output, buffered_counts = await cancel_echo(caller)
    assert to_pcm(output) == to_pcm(caller)
    assert max(buffered_counts) == 0


@virtual_time
async def test_quiet_caller_during_initial_playout_is_delayed_but_intact_even_if_line_stalls():
    caller = pad_audio(make_voice(0.6, seed=2, peak=1000), 0.2)[: 40 * FRAME_SAMPLES]
    output, buffered_counts = await cancel_echo(caller)
    assert to_pcm(output) == to_pcm(caller)
    assert 0 < buffered_counts[-1] <= max(buffered_counts) <= 0.256 * SAMPLE_RATE


@virtual_time
async def test_echo_that_starts_mid_call_is_detected():
    echo = make_echo(-15, 0.2)
    echo[: 2 * SAMPLE_RATE] = 0
    output, _ = await cancel_echo(echo)
    assert np.abs(output[round(2.6 * SAMPLE_RATE) :]).max() <= 32


@virtual_time
async def test_stationary_noise_is_searched_only_during_initial_playout(monkeypatch):
    started_at, search_times = now(), []
    monkeypatch.setattr(echo_tracker, "find_echo", lambda *_: search_times.append(now()) or (0, 0.0, 0.0))
    await cancel_echo(make_noise(5, 100))
    assert max(search_times) - started_at < 1.3


class EchoingLine(ScriptedLine):
    """Echoes its playout with a gain of -15 dB and a delay of 250 ms."""

    def play(self, pcm):
        super().play(pcm)
        echo = to_pcm(0.178 * np.frombuffer(pcm, np.int16))
        asyncio.get_running_loop().call_later(0.25, self._send_buffer.extend, echo)


@pytest.mark.parametrize("wrapper", [EchoFilter, ConferenceBridge])
@virtual_time
async def test_handler_of_wrapped_line_receives_no_echo(wrapper):
    line, inbound = EchoingLine(), bytearray()
    wrapped = wrapper(line)
    wrapped.attach(LineCallbacks(on_audio=inbound.extend))
    stream_task = asyncio.create_task(line.stream())
    await PacedPlayer(wrapped).play(to_pcm(AGENT_AUDIO))
    await asyncio.sleep(1)
    await line.hang_up("finished")
    await stream_task
    assert len(inbound) > 2 * len(AGENT_AUDIO)
    assert np.abs(np.frombuffer(inbound, np.int16)).max() <= 32


@virtual_time
async def test_chance_correlation_on_an_echo_free_line_does_not_mute_a_quiet_caller(monkeypatch):
    positions = itertools.count(9000, 100)
    monkeypatch.setattr(echo_tracker, "find_echo", lambda *_: (next(positions), 0.5, 0.2))
    caller = pad_audio(make_voice(2, seed=2, peak=1000), 2)
    output, _ = await cancel_echo(caller)
    assert to_pcm(output) == to_pcm(caller)


def test_click_is_not_the_echo_of_another_click():
    reference, inbound = np.zeros(SEARCH_SAMPLES, np.float32), np.zeros(4096, np.float32)
    reference[9000], inbound[2000] = 20_000, 2000
    _, correlation, _ = find_echo(inbound, reference)
    assert correlation == 0
