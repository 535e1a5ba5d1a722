import asyncio

from hookflash.audio.mixer import FRAME_BYTES, MAX_BACKLOG_BYTES, AudioMixer, mix_frames
from hookflash.testing import virtual_time
from tests.support.sink_line import SinkLine, create_constant_pcm


def test_mixed_samples_saturate_instead_of_overflowing():
    assert mix_frames([create_constant_pcm(30_000), create_constant_pcm(30_000)]) == create_constant_pcm(
        32_767
    )
    assert mix_frames([create_constant_pcm(-30_000), create_constant_pcm(-30_000)]) == create_constant_pcm(
        -32_768
    )


@virtual_time
async def test_two_voices_are_summed_and_no_sample_is_lost():
    line = SinkLine()
    mix = AudioMixer(line)
    mix.set_sources("ab")
    mix.push("a", create_constant_pcm(100, 5))
    mix.push("b", create_constant_pcm(1, 5) + b"\1\0")
    await asyncio.sleep(1)
    assert 101 in line.samples
    assert line.samples.sum() == (5 * 101) * FRAME_BYTES // 2 + 1


@virtual_time
async def test_the_backlog_of_a_source_is_bounded():
    line = SinkLine()
    mix = AudioMixer(line)
    mix.set_sources("ab")
    mix.push("a", create_constant_pcm(1, 500))
    await asyncio.sleep(20)
    assert 2 * len(line.samples) == MAX_BACKLOG_BYTES
