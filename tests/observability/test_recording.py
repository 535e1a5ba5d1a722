import threading
import wave
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hookflash.observability.recording import StereoRecording
from hookflash.observability.write_backlog import WriteBacklog
from tests.support.stored_calls import FakeCall, list_calls


def create_constant_pcm(value, ms):
    return np.full(16 * ms, value, "<i2").tobytes()


def record_script(path, script):
    """Run `script`, a list of (milliseconds, method, *arguments). Return each channel's level per ms."""
    now = 0
    with ThreadPoolExecutor(1) as disk:
        recording = StereoRecording(path, disk, lambda: now / 1000)
        for now, method, *arguments in script:  # noqa: B007 - the clock reads it
            getattr(recording, method)(*arguments)
    with wave.open(str(path)) as audio:
        assert audio.getparams()[:3] == (2, 2, 16_000)
        return np.frombuffer(audio.readframes(audio.getnframes()), "<i2").reshape(-1, 2)[::16].T.tolist()


def test_stalled_disk_stops_the_recording_and_later_ones_work(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("hookflash.observability.recording._backlog", WriteBacklog(200_000))
    disk_recovered, now = threading.Event(), 0
    with ThreadPoolExecutor(1) as disk:
        disk.submit(disk_recovered.wait, 10)
        recording = StereoRecording(tmp_path / "stalled.wav", disk, lambda: now)
        for now in range(1, 60):  # noqa: B007 - the clock reads it
            recording.add_inbound_audio(create_constant_pcm(1, 1000))
        recording.close()
        disk_recovered.set()
    with wave.open(str(tmp_path / "stalled.wav")) as audio:
        assert 3 <= audio.getnframes() / audio.getframerate() <= 4
    assert caplog.text.count("the disk is not keeping up") == 1
    left, _ = record_script(tmp_path / "later.wav", [(1000, "close")])
    assert len(left) == 1000


def test_each_side_has_its_channel_and_is_time_aligned(tmp_path):
    left, right = record_script(
        tmp_path / "call.wav",
        [
            (20, "add_inbound_audio", create_constant_pcm(1, 20)),
            (90, "add_inbound_audio", create_constant_pcm(2, 20)),  # late, but the same utterance
            (1000, "add_outbound_audio", create_constant_pcm(7, 500)),
            (1100, "add_outbound_audio", create_constant_pcm(8, 500)),
            (1700, "discard_queued_audio"),
            (3020, "add_inbound_audio", create_constant_pcm(3, 20)),
            (3100, "close"),
            (3200, "add_inbound_audio", create_constant_pcm(4, 20)),
        ],
    )
    assert left == [1] * 20 + [2] * 20 + [0] * 2960 + [3] * 20 + [0] * 80
    assert right == [0] * 1000 + [7] * 500 + [8] * 200 + [0] * 1400


def test_a_file_that_cannot_be_written_is_logged_once(tmp_path, caplog):
    (tmp_path / "taken").write_text("a file, not a folder")
    clock = iter(range(100))
    with ThreadPoolExecutor(1) as disk:
        recording = StereoRecording(tmp_path / "taken" / "call.wav", disk, lambda: next(clock))
        for _ in range(3):
            recording.add_inbound_audio(create_constant_pcm(1, 1000))
        recording.close()
    assert caplog.text.count("stops here") == 1


@pytest.mark.realtime
async def test_audio_is_not_recorded_by_default(store, recorder):
    assert FakeCall(recorder).end().record.recording is None
    assert [call["recorded"] for call in await list_calls(store)] == [False]
