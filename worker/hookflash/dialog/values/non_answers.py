"""Detects non-answers: requests to wait or repeat, "I don't know", and digressions."""

import re

from hookflash.dialog.values.types import Status

_DURATION = (
    r"(?:a|one|1|two|2|a few|a couple(?: of)?) (?:quick )?(?:sec(?:ond)?|moment|minute|min|tick|mo)s?(?! ago)"
)
_OBJECT = r"(?: (?:it|that|this|one|them))*"
_SEARCH_VERB = rf"(?:just |go (?:and )?)?(?:see|check|look|think|find|get|grab|pull){_OBJECT}(?: up)?"
_PATTERNS: dict[Status, list[str]] = {
    "wait": [
        rf"(?:hang|hold) on(?: {_DURATION})?|(?:just|give me|gimme|wait) {_DURATION}|bear with me",
        r"^\W*(?:(?:um|uh|okay|ok|sure|yes|yeah|sorry|oh)\W+)?(?:a|one|1) (?:sec(?:ond)?|moment"
        r"|minute)(?! \w{4,5}\b)",
        r"^\W*(?:please )?(?:wait|hold)(?=\W*(?:please|wait)?\W*$)",
        rf"(?:let me|lemme) {_SEARCH_VERB}|(?:i'll|i need to|i have to|i'll have to) {_SEARCH_VERB}(?=\W*$)",
        rf"(?:i'm|i am|still) (?:still |just )?(?:looking|checking)(?: for)?{_OBJECT}(?: up)?(?=\W*$)",
        r"where (?:is it|did i put)",
    ],
    "unknown": [
        r"(?:do not|don't|dont|can't|cannot|can not|couldn't) (?:really |even |seem to )?"
        rf"(?:know|remember|recall|find|have){_OBJECT}(?: (?:handy|with me|on me|offhand|yet|right now"
        r"|any ?more))*",
        r"no (?:idea|clue)|not (?:really |too |quite )?(?:sure|certain)|dunno|idk|unsure|rather not(?: say)?",
        rf"(?:i|i've) (?:forg[eo]t(?:ten)?|lost){_OBJECT}|haven't got{_OBJECT}"
        rf"|where (?:do|can|would) i find{_OBJECT}",
    ],
    "repeat": [
        r"repeat(?: (?:that|it|the question|yourself)|(?=\W*(?:please)?\W*$))",
        rf"say{_OBJECT} again|come again|pardon(?: me)?|one more time",
        r"what (?:was that|did you (?:say|ask)|was the question|do you mean)",
        r"didn't (?:quite )?(?:catch|hear|get|understand) (?:you|that)",
        r"^\W*(?:(?:i'm )?sorry\W+)?(?:what|huh|eh|excuse me)\W*$|^\W*(?:i'm )?sorry\?\W*$",
    ],
    "other_subject": [
        r"never ?mind|forget (?:it|that|about it)|(?:ask|talk) (?:you )?(?:about )?something else",
        r"(?:different|another) question|why do you (?:need|want|ask)(?: to know)?|before we do that",
    ],
}
_COMPILED_PATTERNS = {
    status: re.compile(rf"(?<!\w)(?:{'|'.join(patterns)})(?!\w)", re.IGNORECASE)
    for status, patterns in _PATTERNS.items()
}


def find_non_answer(text: str) -> tuple[Status | None, str]:
    """Return the status of the first matching pattern or None, and `text` with all non-answers blanked."""
    first_status: Status | None = None
    for status, pattern in _COMPILED_PATTERNS.items():
        for match in pattern.finditer(text.replace("\u2019", "'")):
            first_status = first_status or status
            text = text[: match.start()] + ";" * len(match[0]) + text[match.end() :]
    return first_status, text
