"""Classifies a turn by its sentence form: a question, a request, or a phrase that controls the dialog."""

import re

from hookflash.dialog.commands import Cancel, Command, GoBack, Skip
from hookflash.dialog.values.vocabulary import FILLERS, make_word_set, split_words

_AUXILIARY = r"(?:is|are|was|were|am|do|does|did|can|could|will|would|should|shall|may|have|has)(?:n't)?"
_SUBJECT = r"(?:i|you|we|it|they|he|she|this|that|there|my|your|the|any\w*|some\w+)"
_INVERSION = rf"{_AUXILIARY} {_SUBJECT} \w"
_QUESTION = re.compile(
    rf"(?:what|which|who|where|when|why|how)(?:'s| {_AUXILIARY})\b|why\b|what (?:for|if|happens|time|kind)\b"
    rf"|how (?:long|much|many|soon|late|early|often|come)\b|(?:what|which) \w+ {_INVERSION}|{_INVERSION}"
)
_REQUEST = re.compile(
    r"i(?:'d| would)? (?:also |just |really )?(?:want|need|like|wanted|have) to \w|i(?:'d| would) rather\b"
    r"|(?:tell|give|send|put|transfer|connect|help) me\b|i (?:also )?have (?:a|another) question"
)
_CLAUSE_BOUNDARY = re.compile(
    r"(?<=[?!;])\s+|(?<=\w\w[.,])\s+|\s+(?=(?:and|but|also|actually|plus|then|by the way)\b)", re.IGNORECASE
)
_DISCOURSE_MARKERS = FILLERS | make_word_set(
    "and but also plus then yes yeah yep sure no nope wait first now"
)
_LEAD_IN = (
    r"(?:(?:(?:can|could|may|shall) (?:i|we|you)|let's|let me|i(?:'d| would)? (?:want|need|like) to|i'll"
    r"|you can|you know what|hang on|hold on|i think) )*"
)
_OBJECT = r"(?: (?:it|that|this|the|my)(?: whole)?(?: (?:one|question|part|step|thing|request|form|all))?)?"
_CONTROL_PHRASES: dict[Command, str] = {
    GoBack(): (
        r"(?:go|going|step) back(?: (?:one|a)(?: step| question)?| to the (?:last|previous) \w+)?"
        rf"|back(?: up)?|(?:the )?previous (?:question|step)|(?:undo|scratch|redo){_OBJECT}"
        r"|(?:change|fix|correct|redo) my (?:last |previous )?answer"
    ),
    GoBack(is_restart=True): r"(?:start|begin) (?:all )?(?:over(?: again)?|again|from the (?:top|beginning))",
    Skip(): (
        rf"skip{_OBJECT}|pass(?: on that)?|next(?: question)?|move on|leave{_OBJECT} (?:blank|empty|out)"
        r"|i(?:'d| would)? (?:rather|prefer) not(?: to)?(?: say| answer| give (?:it|that)(?: out)?)?"
        r"|i (?:don't|do not) want to (?:say|answer|give (?:it|that)(?: out)?)"
    ),
    Cancel(): (
        rf"never ?mind{_OBJECT}|forget(?: about)?{_OBJECT}|(?:cancel|stop|quit|abort)"
        rf"(?:{_OBJECT}| everything)|i(?:'ve| have)? changed my mind|don't bother"
        r"|i (?:don't|do not) (?:want|need) (?:to (?:do (?:it|this|that)|continue|go on)|it|this)"
        r"(?: any ?more)?"
    ),
    Cancel(ends_call=True): (
        r"(?:good ?)?bye(?: bye)?|hang up|i (?:have|need|got) to go"
        r"|(?:i'll )?(?:call|try) (?:back|again) later"
    ),
}
_CONTROL_PATTERNS = {
    command: re.compile(rf"(?:{_LEAD_IN}(?:{phrase}) )+") for command, phrase in _CONTROL_PHRASES.items()
}
_ANY_CONTROL_PATTERN = re.compile(rf"(?:{_LEAD_IN}(?:{'|'.join(_CONTROL_PHRASES.values())}) )+")
_MAX_CONTROL_WORDS = 16


def split_clauses(text: str) -> list[str]:
    return [clause for clause in _CLAUSE_BOUNDARY.split(text) if clause.strip()]


def is_question(text: str) -> bool:
    """Whether any clause has the word order of a question. A question mark alone may only be intonation."""
    return any(_QUESTION.match(_strip_markers(clause)) for clause in split_clauses(text))


def is_request(text: str) -> bool:
    return any(_REQUEST.match(_strip_markers(clause)) for clause in split_clauses(text))


def parse_control_phrase(text: str) -> Command | None:
    """Return the command if `text` holds only control phrases. Of several, the last one counts."""
    words = split_words(re.sub(r"(?i)\bthank you\b|\bfor now\b", "", text))
    content = [word for word in words if word == "like" or word not in _DISCOURSE_MARKERS]
    phrase = "".join(f"{word} " for word in content)
    if len(content) > _MAX_CONTROL_WORDS or not _ANY_CONTROL_PATTERN.fullmatch(phrase):
        return None
    for word_start in re.finditer(r"(?<!\S)\S", phrase):
        for command, pattern in _CONTROL_PATTERNS.items():
            if pattern.fullmatch(phrase, word_start.start()):
                return command
    return None


def _strip_markers(clause: str) -> str:
    words = split_words(
        re.sub(r"(?i)\b(?:by the way|h(?:ang|old) on|before that|quick question)\b", "", clause)
    )
    while words and words[0] in _DISCOURSE_MARKERS:
        words.pop(0)
    return " ".join(words)
