"""Backchannel detection: short acknowledgments that do not take a turn. English only."""

import re

from hookflash.dialog.values.vocabulary import split_words

_BACKCHANNEL_PHRASE = (
    r"m+ ?h+m+|m+|h+m+|u+[hm]+(?: ?huh| ?hum)?|aha|a+h+|o+h+|yeah|yes|yep|yup|ya|ok|okay|o k|m+ ?kay"
    r"|right|alright|all right|sure|i see|got it|gotcha|i understand|understood|great|good|cool|fine|perfect"
    r"|thanks|thank you"
)
_INTERRUPTION = re.compile(r"\b(?:wait|stop|sorry|hello|(?:hold|hang) on)\b", re.IGNORECASE)
_BACKCHANNEL = re.compile(rf"(?:(?:{_BACKCHANNEL_PHRASE}) ){{1,4}}")
_MAX_BACKCHANNEL_CHARS = 60
_MAX_UNPLAYED_QUESTION_WORDS = 3


def is_backchannel(text: str) -> bool:
    if len(text) > _MAX_BACKCHANNEL_CHARS:
        return False
    return _BACKCHANNEL.fullmatch(" ".join(split_words(text)) + " ") is not None


def is_interjection(text: str) -> bool:
    """Whether `text` is a backchannel or a bare interruption, neither of which can change a request."""
    return is_backchannel(_INTERRUPTION.sub("okay", text))


def has_asked_question(full_text: str, played_text: str) -> bool:
    """Whether playout of `full_text` has reached a question's last words, so that "yeah" may answer it."""
    played_count = len(played_text.split())
    words = full_text.split()
    if 2 * played_count < min(len(words), 2 * _MAX_UNPLAYED_QUESTION_WORDS):
        return False
    nearby_words = words[
        max(0, played_count - _MAX_UNPLAYED_QUESTION_WORDS) : played_count + _MAX_UNPLAYED_QUESTION_WORDS
    ]
    return any(word.endswith("?") for word in nearby_words)
