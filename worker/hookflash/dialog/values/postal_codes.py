"""Finds postal codes, by the formats of each region in Google's address metadata."""

import functools
import re

import i18naddress

_CODE_RUN = re.compile(r"(?:(?<![\w'])(?:[a-z]{0,2}[0-9][a-z0-9]*|[a-z]{1,2})(?![\w'])[ ,.\-]*)+")
_ORDINAL = re.compile(r"[0-9]+(?:st|nd|rd|th)")


@functools.cache
def load_postal_code_pattern(region: str) -> re.Pattern[str] | None:
    """Return the format of `region`, or None if its addresses need no postal code. Reads a file once."""
    try:
        rules = i18naddress.get_validation_rules({"country_code": region.upper()})
    except ValueError:
        return None
    is_required = "postal_code" in rules.required_fields and rules.postal_code_matchers
    return rules.postal_code_matchers[0] if is_required else None


def find_postal_code(normalized: str, start: int, region: str) -> tuple[int, int, str] | None:
    """Return the range and the standard form of the last postal code in `normalized[start:]`."""
    pattern = load_postal_code_pattern(region)
    if pattern is None:
        return None
    for run in reversed(list(_CODE_RUN.finditer(normalized, start))):
        chunks = list(re.compile(r"\w+").finditer(normalized, *run.span()))
        for first, last in _get_chunk_ranges([chunk[0] for chunk in chunks]):
            code = "".join(chunk[0] for chunk in chunks[first:last]).upper()
            # "94110-1234" and "N4 1QT" have a separator before their last characters.
            spaced = f"{code[:-4]}-{code[-4:]}" if code.isdigit() else f"{code[:-3]} {code[-3:]}"
            for candidate in (code, spaced) if code.isdigit() else (spaced, code):
                if pattern.fullmatch(candidate):
                    return chunks[first].start(), chunks[last - 1].end(), candidate
    return None


def _get_chunk_ranges(chunks: list[str]) -> list[tuple[int, int]]:
    """Return the index ranges of `chunks` that may be one code, latest first. None splits spelled digits."""

    def is_boundary(index: int) -> bool:
        pair = chunks[max(index - 1, 0) : index + 1]
        return len(pair) < 2 or not "".join(pair).isdigit() or max(map(len, pair)) > 4

    boundaries = [index for index in range(len(chunks) + 1) if is_boundary(index)]
    ranges = [
        (first, last)
        for first in boundaries
        for last in boundaries
        if 0 < last - first <= 10 and not any(map(_ORDINAL.fullmatch, chunks[first:last]))
    ]
    return sorted(ranges, key=lambda bounds: (-bounds[1], bounds[0]))
