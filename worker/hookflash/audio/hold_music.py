"""A quiet loop of broken chords, computed so that no recording has to be licensed."""

from functools import cache

import numpy as np

from hookflash.audio.format import SAMPLE_RATE

# MIDI notes, all inside the telephone band: C, A minor, F and G.
_CHORDS = ((67, 72, 76, 79), (69, 72, 76, 81), (65, 69, 72, 77), (67, 71, 74, 79))
_BEAT = SAMPLE_RATE // 2
_BEATS_A_NOTE_RINGS = 4
_PEAK = 4000


@cache
def get_hold_music() -> bytes:
    notes = [note for chord in _CHORDS for note in chord]
    loop = np.zeros(len(notes) * _BEAT, np.float32)
    seconds = np.arange(_BEATS_A_NOTE_RINGS * _BEAT, dtype=np.float32) / SAMPLE_RATE
    envelope = np.minimum(seconds / 0.02, 1) * np.exp(-2.5 * seconds)
    for beat, note in enumerate(notes):
        phase = 2 * np.pi * 440 * 2 ** ((note - 69) / 12) * seconds
        # The last notes ring on into the start, so the loop has no seam.
        where = (beat * _BEAT + np.arange(len(seconds))) % len(loop)
        loop[where] += envelope * (np.sin(phase) + 0.2 * np.sin(2 * phase))
    return bytes((loop * (_PEAK / np.abs(loop).max())).astype("<i2").tobytes())
