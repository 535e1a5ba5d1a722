"""Removes text that an STT produced for audio with no speech in it."""

import re

_SOUND_LABEL = re.compile(r"^\W*?(?:\[[^\]]*\]|\([^)]*\)|\*[^*]*\*|[\u266a\u266b]+)\W*$")
_SUBTITLE_PHRASE = re.compile(
    r"\W*(?:thanks?(?: you)?(?: so much| very much)? for watching|(?:subtitles|captions) by\b.*"
    r"|please (?:like and )?subscribe|you)\W*",
    re.IGNORECASE,
)
"""Whisper was trained on subtitles, and transcribes noise as their closing lines."""
_MAX_NOISE_BURST_SECONDS = 0.5
_MAX_WORDS_PER_SECOND = 8
_WORD_COUNT_MARGIN = 1.5


def is_hallucination(text: str, voiced_seconds: float) -> bool:
    """`voiced_seconds` is 0 if the VAD detected none of the speech, which proves nothing about `text`."""
    if _SOUND_LABEL.match(text) or _SUBTITLE_PHRASE.fullmatch(text):
        return True
    max_word_count = _WORD_COUNT_MARGIN + _MAX_WORDS_PER_SECOND * voiced_seconds
    return 0 < voiced_seconds < _MAX_NOISE_BURST_SECONDS and len(text.split()) > max_word_count
