import asyncio

import pytest

from hookflash.desk.conference.bridge import ConferenceBridge, Participant
from hookflash.lines.callbacks import LineCallbacks
from hookflash.testing import virtual_time
from tests.support.sink_line import SinkLine, create_constant_pcm


@virtual_time
async def test_audio_passes_through_unbuffered_without_participants():
    line, received_chunks = SinkLine(), []
    bridge = ConferenceBridge(line)
    bridge.attach(LineCallbacks(on_audio=received_chunks.append))
    inbound, outbound = create_constant_pcm(1), create_constant_pcm(2)
    line.owner.on_audio(inbound)
    bridge.play(outbound)
    assert received_chunks[0] is inbound
    assert line.chunks[0] is outbound


@pytest.mark.parametrize(
    ("speaker", "recipients"),
    [
        ("caller", {"talk", "listen", "whisper", "barge"}),
        ("talk", {"caller", "listen", "whisper", "barge"}),
        ("barge", {"caller", "talk", "listen", "whisper"}),
        ("whisper", {"talk"}),
        ("listen", set()),
    ],
)
@virtual_time
async def test_audio_routing_between_participant_modes(speaker, recipients):
    lines = {name: SinkLine() for name in ("caller", "talk", "listen", "whisper", "barge")}
    bridge = ConferenceBridge(lines["caller"])
    for mode in list(lines)[1:]:
        bridge.add_participant(Participant(mode, lines[mode], mode), mode)
    if speaker == "caller":
        bridge.on_audio(create_constant_pcm(7))
    else:
        bridge.push_participant_audio(bridge.participants[speaker], create_constant_pcm(7))
    await asyncio.sleep(1)
    assert {name for name, line in lines.items() if line.samples.any()} == recipients


@virtual_time
async def test_idle_read_throttling_is_off_while_a_participant_listens():
    line, idle_notifications = SinkLine(), []
    line.note_idle = idle_notifications.append
    bridge = ConferenceBridge(line)
    bridge.note_idle(True)
    bridge.add_participant(Participant("supervisor", SinkLine(), "listen"), "listen")
    bridge.note_idle(True)
    assert idle_notifications == [True, False]
