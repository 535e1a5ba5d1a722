"""Resolves self-corrections and negations: "5120, no, 5210" and "5210, not 5120"."""

import re

from hookflash.dialog.values.types import EntitySpan

_NEGATION_PREFIX = re.compile(
    r"(?:\bnot|n't(?: want| need| like| mean| say| do| make| use| call| text)?|\binstead of|\brather than"
    r"|\bany(?:thing| day) but|\bexcept|\bneither|\bnor|(?:\bam|'m|'re) (?:busy|away)|n't come)"
    r" (?:(?:the|a|an|my|on|at|about|for) )*(?:(?!sure|know|mind)[\w:]+ (?:one )?n?or (?:the )?)?$"
)
_NEGATION_SUFFIX = re.compile(
    r"(?: one)? (?:(?:doesn't|won't|does not|will not) (?:work|do|suit)|(?:is no|isn't|is not) good"
    r"|(?:is|would be|seems|sounds)(?: a bit| a little| way| far)? too \w+)\b"
)
_CORRECTION = re.compile(
    r"\b(?:no|sorry|mean|meant|actually|rather|wait|oops|correction|(?:make|scratch) (?:that|it))\b"
)


def is_correction(normalized: str, earlier: EntitySpan, later: EntitySpan) -> bool:
    return _CORRECTION.search(normalized, earlier.end, later.start) is not None


def find_negation(normalized: str, span: EntitySpan) -> re.Match[str] | None:
    """Return the words that negate `span`, if they precede it."""
    return _NEGATION_PREFIX.search(normalized, max(span.start - 40, 0), span.start)


def apply_corrections(normalized: str, spans: list[EntitySpan]) -> list[EntitySpan]:
    """Return the items of `spans` that are neither negated nor replaced by a later correction."""
    retained: list[EntitySpan] = []
    for span in spans:
        if find_negation(normalized, span) or (
            span.is_distinctive and _NEGATION_SUFFIX.match(normalized, span.end)
        ):
            continue
        if retained and is_correction(normalized, retained[-1], span):
            retained = []
        retained.append(span)
    return retained
