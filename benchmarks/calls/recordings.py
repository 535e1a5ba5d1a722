"""The callers' recordings, with word timings."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.calls import synthesis, utterances
from benchmarks.calls.synthesis import SAMPLE_RATE

VOICES = ("en_US-john-medium", "en_US-ljspeech-medium")


@dataclass(frozen=True)
class Recording:
    """Speech with no leading or trailing silence."""

    pcm: bytes
    words: tuple[tuple[str, float], ...]
    """Each word and the time of its middle, estimated from its letters."""


class Recordings:
    def __init__(self, voices: Sequence[str]) -> None:
        self.voices = voices
        self.questions = self._record_in_every_voice(utterances.QUESTIONS)
        self.complaints = self._record_in_every_voice(utterances.COMPLAINTS)
        self.short_complaints = self._record_in_every_voice(utterances.SHORT_COMPLAINTS)
        self.interruptions = self._record_in_every_voice(utterances.INTERRUPTIONS)
        self.refund_calls = [
            [create_recording(text, voice) for text in utterances.REFUND_CALL] for voice in voices
        ]

    def list_transcribable(self) -> list[Recording]:
        return self.questions + self.complaints + self.short_complaints + self.interruptions

    def _record_in_every_voice(self, texts: Sequence[str]) -> list[Recording]:
        """Ordered so that the first few already differ in both words and voice."""
        return [
            create_recording(text, self.voices[(index + shift) % len(self.voices)])
            for shift in range(len(self.voices))
            for index, text in enumerate(texts)
        ]


def create_recording(text: str, voice: str) -> Recording:
    pcm = synthesis.synthesize_cached(text, voice)
    seconds_per_letter, letter_count, words = len(pcm) / 2 / SAMPLE_RATE / len(text), 0, []
    for word in text.split():
        words.append((word, (letter_count + len(word) / 2) * seconds_per_letter))
        letter_count += len(word) + 1
    return Recording(pcm, tuple(words))
