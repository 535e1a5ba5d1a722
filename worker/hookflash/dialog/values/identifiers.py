"""Extracts alphanumeric IDs, typed or spelled out."""

import re
from collections.abc import Iterator

from hookflash.dialog.values.digit_sequences import remove_repetition
from hookflash.dialog.values.field_keywords import get_field_keywords
from hookflash.dialog.values.normalization import NormalizedText
from hookflash.dialog.values.types import EntitySpan, Locale
from hookflash.dialog.values.vocabulary import CURRENCY, MINOR_CURRENCY_UNIT, MONTHS, STOP_WORDS
from hookflash.graph.fields import Gather

_CHUNK = re.compile(r"[^\W_]+(?:'[^\W_]+)?(?:[-/_][^\W_]+)*")
_CONNECTOR = re.compile(r"\b(?:(?:and )?then|followed by)\b")
_SEPARATOR = re.compile(rf"(?:[ ,.\-]|{_CONNECTOR.pattern})*")
_UNIT_SUFFIX = re.compile(
    rf" ?(?:%|:[0-9]|[ap]\.?m\b|(?:{CURRENCY}|{MINOR_CURRENCY_UNIT}|percent|o'clock|"
    r"(?:time|minute|hour|day|week|month|year|digit|thing|question|charge|more)s?)\b)"
)
_QUANTITY_PREFIX = re.compile(rf"(?:[$£€]|[0-9]:|\b(?:{'|'.join(MONTHS)})(?: [0-9]+[a-z]{{2}},?)? )$")
_SPOKEN_SEPARATORS = {"dash": "-", "hyphen": "-", "slash": "/"}


def count_alphanumerics(identifier: str) -> int:
    return sum(character.isalnum() for character in identifier)


def find_ids(utterance: NormalizedText, field: Gather, locale: Locale) -> Iterator[EntitySpan]:
    for run in _iter_chunk_runs(utterance, field):
        start, end = run[0].start(), run[-1].end()
        if _UNIT_SUFFIX.match(utterance.normalized, end) or _QUANTITY_PREFIX.search(
            utterance.normalized[max(start - 20, 0) : start]
        ):
            continue
        value = _join_chunks(utterance, _remove_second_reading(run, utterance.normalized, field), field)
        if field.length:
            value = remove_repetition(value, lambda item: count_alphanumerics(item) == field.length)
        length = count_alphanumerics(value)
        if not any(character.isdigit() for character in value) and length < (field.length or 4):
            continue
        if field.length and length > field.length:
            continue
        prefix = re.match(r"([a-z]{3,})-?[0-9]", value.lower())
        has_keyword_prefix = prefix is not None and any(
            keyword.startswith(prefix[1]) for keyword in get_field_keywords(field)
        )
        is_whole = length == field.length if field.length else run[-1][0] not in _SPOKEN_SEPARATORS
        yield EntitySpan(start, end, (value,) if is_whole else (), is_distinctive=has_keyword_prefix)


def _iter_chunk_runs(utterance: NormalizedText, field: Gather) -> Iterator[list[re.Match[str]]]:
    run: list[re.Match[str]] = []
    connectors = [match.span() for match in _CONNECTOR.finditer(utterance.normalized)]
    chunks = [
        chunk
        for chunk in _CHUNK.finditer(utterance.normalized)
        if not any(start <= chunk.start() < end for start, end in connectors)
    ]
    for chunk, next_chunk in zip(chunks, [*chunks[1:], None], strict=False):
        is_adjacent = bool(run and _SEPARATOR.fullmatch(utterance.normalized, run[-1].end(), chunk.start()))
        is_id_chunk = _is_id_chunk(utterance, chunk, next_chunk, field) or (
            is_adjacent and (chunk[0] in _SPOKEN_SEPARATORS or _is_letter_group(chunk[0]))
        )
        if run and not (is_adjacent and is_id_chunk):
            yield run
            run = []
        if is_id_chunk:
            run.append(chunk)
    if run:
        yield run


def _is_letter_group(word: str) -> bool:
    """Whether `word` is letters that an STT joined, as the "qt" of "n 4 1 7 qt", and not an English word."""
    return re.fullmatch(r"[b-df-hj-np-tv-xz]{2,3}", word) is not None and word not in STOP_WORDS


def _is_id_chunk(
    utterance: NormalizedText, chunk: re.Match[str], next_chunk: re.Match[str] | None, field: Gather
) -> bool:
    word = chunk[0]
    if "'" in word or re.fullmatch(r"[0-9]+(?:st|nd|rd|th|am|pm)", word):
        return False
    if any(character.isdigit() for character in word) or re.fullmatch(r"[a-z](?:-[a-z])+", word):
        return True
    original_text = utterance.get_original_text(*chunk.span())
    if word in {"a", "i"}:
        if next_chunk is None or utterance.normalized[chunk.end()] in ",.":
            return True
        precedes_letter = len(next_chunk[0]) == 1 and next_chunk[0].isalpha()
        is_inside_id = (
            re.search(r"(?:[0-9]|(?<![\w'])[b-z]) $", utterance.normalized[: chunk.start()]) is not None
        )
        return precedes_letter or (next_chunk[0][0].isdigit() and (is_inside_id or original_text != "a"))
    if len(word) == 1:
        return True
    if word in STOP_WORDS or word in get_field_keywords(field) or word == "id":
        return False
    is_keyword_abbreviation = len(word) == 3 and any(
        keyword.startswith(word) for keyword in get_field_keywords(field)
    )
    return is_keyword_abbreviation or (
        original_text.isupper()
        and not (utterance.text.isupper() and len(utterance.text.split()) > 2 and len(word) > 2)
    )


def _remove_second_reading(run: list[re.Match[str]], normalized: str, field: Gather) -> list[re.Match[str]]:
    """Return the first half of `run` if the ID is repeated: "4071, 4071"."""
    first_half = run[: len(run) // 2]
    if not first_half or [item[0] for item in run] != [item[0] for item in first_half] * 2:
        return run
    length = sum(count_alphanumerics(item[0]) for item in first_half)
    is_repetition = (
        length == field.length if field.length else length >= 4 and normalized[first_half[-1].end()] in ",."
    )
    return first_half if is_repetition else run


def _join_chunks(utterance: NormalizedText, run: list[re.Match[str]], field: Gather) -> str:
    pieces = []
    for chunk in run:
        original_text = utterance.get_original_text(*chunk.span())
        piece = (
            original_text
            if field.kind == "string" and original_text.lower() == chunk[0]
            else chunk[0].upper()
        )
        parts = piece.split("-")
        # An STT inserts hyphens between dictated characters. Keep only those that may be part of the ID.
        is_dictated = max(map(len, parts)) <= (2 if "".join(parts).isdigit() else 1)
        if is_dictated or (field.kind == "id" and "".join(parts).isdigit()):
            piece = "".join(parts)
        pieces.append(_SPOKEN_SEPARATORS.get(chunk[0], piece.upper() if len(piece) == 1 else piece))
    return "".join(pieces).rstrip("-/")
