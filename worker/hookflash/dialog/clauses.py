"""Splits a user turn into clauses, with or without punctuation from the STT."""

import re

_MAX_CLAUSES = 12
_SUBJECT = r"(?:i|we|he|she|they)"
_AUXILIARY = r"(?:am|is|are|was|were|can|could|may|do|does|did|will|would|should|shall|have|has)"
_SEPARATOR = re.compile(
    r"[,;:!?—]+|(?<!\bmr)(?<!\bms)(?<!\bdr)(?<!\bmrs)\.+(?=\s|$)|\s-+\s"
    r"|\b(?:and|but|because(?: of)?|cause|since|so|although|though|due to|also|actually)\b(?![@.-]\w)",
    re.IGNORECASE,
)
_CLAUSE_START = re.compile(
    rf"\b(?:(?:(?:how|what|when|where|why) )?{_AUXILIARY} (?:{_SUBJECT}|you|there)\b"
    rf"|{_SUBJECT}\b(?![-.])|my \w+(?: \w+)?(?:'s| {_AUXILIARY}| just| \w+(?:s|ed))\b"
    r"|(?:let|get|give|put|transfer|connect) me\b)",
    re.IGNORECASE,
)


def split_clauses(text: str) -> list[str]:
    """Return at most `_MAX_CLAUSES` parts that cover `text`. A long turn has several clauses to a part."""
    clauses = []
    for part in _SEPARATOR.split(text):
        starts = [0, *(match.start() for match in _CLAUSE_START.finditer(part))]
        clauses += [part[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)]
    clauses = [clause for clause in clauses if any(character.isalpha() for character in clause)]
    group_size = -(-len(clauses) // _MAX_CLAUSES) or 1
    return [" ".join(clauses[start : start + group_size]) for start in range(0, len(clauses), group_size)]
