"""Detects the greeting and self-introduction that precede a caller's request. English only."""

import re

from hookflash.dialog.values.vocabulary import FUNCTION_WORDS

_NOT_A_NAME = "|".join(sorted(FUNCTION_WORDS | {"um", "uh", "so", "please", "calling"}))
_ANY_WORD = rf"(?!(?:{_NOT_A_NAME})(?![\w']))(?:(?:mrs?|ms|dr)\.|[^\W\d][\w'-]*)"
_PROPER_NOUN = rf"(?=(?-i:[A-Z])){_ANY_WORD}"
_FULL_NAME = rf"{_PROPER_NOUN}(?: {_PROPER_NOUN}){{0,3}}"
_AFFILIATION = rf"(?:,? (?:here|speaking|again|calling))?(?:,? (?:from|with|at) (?:the )?{_FULL_NAME})?"

_HESITATION = r"u+[hm]+|erm?|hm+|ah|oh|well|so"
_ACKNOWLEDGMENT = r"yes|yeah|yep|okay|ok|alright"
_GREETING = (
    r"(?:hi|hello|hey|hiya|good (?:morning|afternoon|evening|day))(?: there| again)?"
    rf"(?:,? {_PROPER_NOUN}(?=[,.!?]|$| my name| this is))?"
    r"|how are you(?: doing)?(?: today)?|thanks? (?:you )?for taking my call"
)
_INTRODUCTION = (
    rf"(?:my name(?: is|'s)|the name(?: is|'s)),?(?: (?:{_HESITATION}),?)?"
    rf"(?: {_FULL_NAME}|(?: {_ANY_WORD}){{1,2}})?{_AFFILIATION}"
    rf"|(?:this is|it's|i'm|i am) {_FULL_NAME}{_AFFILIATION}"
    rf"|{_FULL_NAME} (?:here|speaking)"
)
_LOWER_CASE_INTRODUCTION = rf"(?-i:(?:hi|hello|hey) this is)(?: {_ANY_WORD}){{1,2}}"
_SEPARATOR = r"(?![\w'])\W*"
_FILLER = rf"(?:{_HESITATION}|{_ACKNOWLEDGMENT}){_SEPARATOR}"

_PREAMBLE_PART = re.compile(
    rf"(?:{_LOWER_CASE_INTRODUCTION}|{_GREETING}|{_INTRODUCTION}|and){_SEPARATOR}|{_FILLER}", re.IGNORECASE
)
_UNAMBIGUOUS_OPENER = re.compile(rf"\b(?:{_GREETING}|my name)\b", re.IGNORECASE)
_ONLY_FILLERS = re.compile(rf"\W*(?:{_FILLER}){{1,4}}", re.IGNORECASE)
_ASKS_FOR_NAME = re.compile(r"\b(?:names?|who|whom|who's)\b", re.IGNORECASE)
_IS_OPEN_QUESTION = re.compile(r"\b(?:how|what|why)\b", re.IGNORECASE)
_MAX_PREAMBLE_CHARS = 200


def is_only_preamble(text: str, agent_question: str, *, is_first_turn: bool) -> bool:
    """Whether `text` neither makes a request nor answers `agent_question`, which may be empty."""
    if len(text) > _MAX_PREAMBLE_CHARS or _ASKS_FOR_NAME.search(agent_question):
        return False
    if _ONLY_FILLERS.fullmatch(text):
        return _IS_OPEN_QUESTION.search(agent_question) is not None
    if not is_first_turn and not _UNAMBIGUOUS_OPENER.search(text):  # "It's Tuesday" is an answer
        return False
    return _get_preamble_end(text.replace("\u2019", "'")) == len(text)


def _get_preamble_end(text: str) -> int:
    end = 0
    while match := _PREAMBLE_PART.match(text, end):
        end = match.end()
    return end
