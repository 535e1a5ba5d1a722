"""Detects and removes the repetitions that Whisper invents.

In a window shorter than 30 s, Whisper often continues after the last word by repeating earlier ones.
Its timestamps put those repetitions after the end of the audio, which distinguishes them from a caller's own.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

_TIMESTAMP_TOLERANCE = 0.6
"""Seconds by which the timestamp of the last word's end may precede the end of the speech."""
_MAX_UNDERRUN, _MAX_OVERRUN = 1.0, 4.0
"""Seconds by which the last segment may end before or after the speech before its text is in doubt."""
_WORD = re.compile(r"\d|[^\W\d]+")
_DOUBLED_WORD = re.compile(r"\b(\w+)\W+\1\b", re.IGNORECASE)
_REPETITION = re.compile(r"( \S+)\1{4}(?= )|((?: \S+){3,})\2(?= )|( \S+ \S+)\3{2}(?= )")
"""In space-separated words and digits: one five times, three or more twice, or two three times."""


@dataclass(frozen=True)
class Segment:
    text: str
    start: float
    end: float | None
    """None if decoding stopped before the closing timestamp."""


def has_repetition(text: str) -> bool:
    """Return whether a word of `text` follows itself, or a pair of words or digits occurs twice."""
    pairs = list(pairwise(_split_words(text)))
    return len(set(pairs)) < len(pairs) or bool(_DOUBLED_WORD.search(text))


def drop_invented_segments(segments: list[Segment], speech_end: float) -> list[Segment]:
    """Return the leading `segments` that transcribe audio before `speech_end`, in seconds."""
    words: list[str] = []
    for index, segment in enumerate(segments):
        new_words = _split_words(segment.text)
        is_repetition = 2 * sum(word in words for word in new_words) > len(new_words)
        if index and segment.start >= speech_end - (_TIMESTAMP_TOLERANCE if is_repetition else 0.0):
            return segments[:index]
        words += new_words
    return segments


def is_doubtful(segments: list[Segment], speech_end: float) -> bool:
    """Return whether `segments` end far from `speech_end`, or still contain a long repetition."""
    end = segments[-1].end if segments else None
    if end is None or not speech_end - _MAX_UNDERRUN <= end <= speech_end + _MAX_OVERRUN:
        return True
    words = [word for segment in segments for word in _split_words(segment.text)]
    return bool(_REPETITION.search(f" {' '.join(words)} "))


def _split_words(text: str) -> list[str]:
    return _WORD.findall(text.lower())
