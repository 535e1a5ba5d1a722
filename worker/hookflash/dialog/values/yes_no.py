"""Parses yes/no answers."""

import re

from hookflash.dialog.values.normalization import normalize_text
from hookflash.dialog.values.vocabulary import FILLERS, get_content_words, split_words

_AFFIRMATIVE_IDIOM = re.compile(r"\b(?:no problem|no worries|why not|no doubt|not a problem)\b")
# An STT may transcribe an isolated "no" as "now".
_NO = re.compile(
    r"\b(?:(?:absolutely|definitely|certainly|of course) not|(?:not|isn't|ain't) (?:quite |exactly )?"
    r"(?:right|correct|it|true|okay|ok|fine|good)|no(?! one)|nope|nah|negative|wrong|incorrect|uh[ -]uh"
    r"|not (?:really|quite|now|yet|today|at all|exactly)|(?:don't|do not) (?:think so|do (?:it|that))"
    r"|(?:i|it|please) (?:don't|do not|didn't|haven't|isn't|is not|am not|wouldn't)(?=\W*$)|(?:i'm"
    r"|it's) not(?=\W*$))\b"
    r"|^\W*(?:now|know|n|false|don't|cancel(?: that| it)?|stop|never|nothing(?: else)?"
    r"|that(?:'s|'ll be) all|i'm (?:good|fine|all set)|i (?:don't|do not) have (?:any|one|1|it))\W*$"
)
_EXPLICIT_YES = re.compile(
    r"\b(?:yes|yeah|yep|yup|yah|yea|ya|you bet|i guess so|aye|affirmative|uh[ -]huh|mm[ -]?hmm|mhm)\b"
)
_IMPLICIT_YES = re.compile(
    r"\b(?:correct|right|sure|ok|okay|alright|absolutely|definitely|certainly|exactly|indeed"
    r"|of course|perfect"
    r"|fine|great|good|true|confirm(?:ed)?|go ahead|go for it|do it|please do|that's (?:it|the one)"
    r"|you got it"
    r"|that works|i think so|i (?:do|am|did|have|would)(?=\W*$)|it is(?=\W*$))\b|^\W*(?:y|please)\W*$"
)
_HEDGE = re.compile(r"\b(?:maybe|perhaps|not|if|unless)\b|n't\b")
_COURTESY_WORDS = frozenset({"sounds", "all", "very", "much", "then", "thing", "that'd", "that'll"})
_NO_AS_DETERMINER = re.compile(r"(?<=\W)no(?= (?:change|issue|problem|question|luck|difference|mistake)s?\b)")
_RESERVATION = re.compile(
    r"\b(?:but|if|unless|not|wait|instead|rather|although|except)\b|\bactually,? (?!that\b|it\b)\w+ \w"
)
_FACTUAL_QUESTION = re.compile(
    r"(?:^|[.,?!] )(?:and |so )?(?:(?:have|has|had|was|were)\b|did (?!i\b|you (?:say|mean|want))"
    r"|do you (?:have|own))[^.?!]*\W*$"
)
"""Asks what happened. Unlike a request for consent, its answer stands whatever comment follows it."""
_COMMENT_START = re.compile(r"(?<=\w)(?:[,.;!]| (?=(?:but|and|still)\b)|(?<!have)(?<!has) (?=no [a-z]))")
_RETRACTION = re.compile(
    r"\b(?:i mean|actually|wait|sorry|not yet)\b|\b(?:no|nope|yes|not)\b(?! \w)"
    r"|\bi (?:haven't|didn't)\W*$"
)
_SHORT_ANSWER = re.compile(
    r"\W*(?:(?:i|we|it)(?:'ve|'s)? )?(?:(?:already|just) )?"
    r"(?P<auxiliary>(?:have|has|did|do|was)(?:n't| not)?\b ?)?"
    r"(?P<never>never )?(?P<rest>.*)"
)


def parse_yes_no(text: str, question: str = "") -> bool | None:
    """Return the answer that `text` gives to `question`, or None if it is unclear or has a reservation."""
    normalized = _AFFIRMATIVE_IDIOM.sub("yes", normalize_text(text).normalized)
    if _FACTUAL_QUESTION.search(question.lower()):
        outcome = _NO_AS_DETERMINER.match(f" {normalized}", 1)
        if outcome and normalized.split()[1][:4] not in question.lower():
            return None  # "no luck" comments on the result, and does not say whether the caller tried
        answer = _parse_factual_answer(normalized, question)
        if answer is not None:
            return answer
    return _parse_polarity(
        _NO_AS_DETERMINER.sub("", normalized) if _EXPLICIT_YES.search(normalized) else normalized
    )


def _parse_factual_answer(normalized: str, question: str) -> bool | None:
    """Read the first clause of "yes, but it didn't help", "I did, no luck" or "already tried that"."""
    clause, *comments = _COMMENT_START.split(
        re.sub(rf"^(?:(?:{'|'.join(FILLERS)})\b\W*)+", "", normalized), 1
    )
    if "?" in clause or _RETRACTION.search("".join(comments)):
        return None
    if _EXPLICIT_YES.match(clause):
        return _parse_polarity(clause)
    answer = _SHORT_ANSWER.match(clause)
    assert answer is not None
    question_stems = {word[:4] for word in get_content_words(question)} | {"done", "alre", "yet"}
    stems = {word[:4] for word in get_content_words(answer["rest"])}
    is_echo = bool(stems) and re.match(r"\w+(?:ed|ne)\b|$", answer["rest"]) is not None
    if (
        not (answer["auxiliary"] or is_echo)
        or not stems <= question_stems
        or _NO.search(answer["rest"])
        or _HEDGE.search(answer["rest"])
    ):
        return None
    if not stems and not {"it", "that", "so"}.issuperset(split_words(answer["rest"])):
        return None
    return not (answer["never"] or _HEDGE.search(answer["auxiliary"] or ""))


def _parse_polarity(normalized: str) -> bool | None:
    no_matches = list(_NO.finditer(normalized))
    rest = _NO.sub(lambda match: ";" * len(match[0]), normalized)
    yes_matches = list(_EXPLICIT_YES.finditer(rest))
    if no_matches and yes_matches:
        first, last = sorted((no_matches[-1], yes_matches[-1]), key=re.Match.start)
        between = normalized[first.end() : last.start()]
        if last is no_matches[-1] and set(split_words(between)) <= FILLERS | {"wait", "i", "mean", "that's"}:
            next_word = re.match(r"no ([\w']+)", normalized[last.start() :])
            return None if next_word and get_content_words(next_word[1]) else False  # "yes, no rush"
        return True if last is yes_matches[-1] and re.search("i mean|sorry|actually|wait", between) else None
    if no_matches:
        is_sentence_initial = not get_content_words(
            _IMPLICIT_YES.sub("", normalized[: no_matches[0].start()])
        )
        return (
            False if is_sentence_initial and not _is_descriptive_negative(normalized, no_matches[0]) else None
        )
    if yes_matches:
        return None if _RESERVATION.search(rest) else True
    if _IMPLICIT_YES.search(rest) and not _HEDGE.search(rest) and "?" not in rest:
        # "Okay" and "right" also open sentences about other things.
        return True if _COURTESY_WORDS.issuperset(get_content_words(_IMPLICIT_YES.sub("", rest))) else None
    return None


def _is_descriptive_negative(normalized: str, no_match: re.Match[str]) -> bool:
    """Whether the negative word is not a refusal, as in "I have no internet" or "a wrong charge"."""
    before = normalized[: no_match.start()]
    if no_match[0] == "no":
        return re.search(r"\b(?:have|has|got|is|there's) $", before) is not None
    return re.search(r"\b(?:an?|something(?: is|'s)?) $", before) is not None
