import psutil

from hookflash.audio.resampler import Resampler


def test_resamplers_start_no_threads():
    initial_thread_count = psutil.Process().num_threads()
    resamplers = [Resampler(24_000, 16_000) for _ in range(50)]
    assert all(resampler.convert(bytes(4800)) for resampler in resamplers)
    assert psutil.Process().num_threads() < initial_thread_count + 25
