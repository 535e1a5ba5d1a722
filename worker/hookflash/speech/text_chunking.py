"""Splits text into TTS requests: a short first chunk for low latency, then as few chunks as possible."""

import re

_SENTENCE_END = re.compile(
    r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\bMrs)(?<!\b[a-z]\.[a-z])[.!?]+[\"')]*\s+|[。！？]|\n+"  # noqa: RUF001
)
_CLAUSE_END = re.compile(r"(?<!\d)[,;:]\s+|\s[-–—]\s+|[，、；]")  # noqa: RUF001
_PHRASE_START = re.compile(
    r"\s(?=(?:and|but|or|so|because|if|when|while|which|that|at|in|on|for|with|from|about|by|until)\s)"
)
_MIN_CLAUSE_LENGTH = 12
"""In characters. The playout of a shorter chunk would end before the next chunk's audio arrives."""
_MAX_CHUNK_LENGTH = 240


def split_sentences(text: str) -> list[str]:
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    return [text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True) if start < end]


def find_first_chunk_end(text: str, *, allow_phrase_boundary: bool = False) -> int:
    """Return the end index of the first chunk of `text`, or 0 if it has no boundary yet."""
    for pattern in (_SENTENCE_END, _CLAUSE_END, *([_PHRASE_START] if allow_phrase_boundary else [])):
        min_length = 0 if pattern is _SENTENCE_END else _MIN_CLAUSE_LENGTH
        if match := pattern.search(text, min_length, _MAX_CHUNK_LENGTH):
            return match.end()
    return _find_forced_chunk_end(text)


def find_next_chunk_end(text: str, *, is_complete: bool = False) -> int:
    """Return the end index of the complete sentences in `text`, or 0 if there are none yet."""
    if is_complete and len(text) <= _MAX_CHUNK_LENGTH:
        return len(text)
    ends = [match.end() for match in _SENTENCE_END.finditer(text, 0, _MAX_CHUNK_LENGTH)]
    return ends[-1] if ends else _find_forced_chunk_end(text)


def _find_forced_chunk_end(text: str) -> int:
    if len(text) <= _MAX_CHUNK_LENGTH:
        return 0
    return text.rfind(" ", 0, _MAX_CHUNK_LENGTH) + 1 or _MAX_CHUNK_LENGTH
