"""English word lists and tokenization for value extraction."""

import re


def make_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+(?:'[^\W_]+)*", text.lower().replace("\u2019", "'"))


FILLERS = make_word_set("""
    um umm uhm uh uhh er erm hmm hm mm ah oh well so okay ok alright please thanks thank sorry actually just
    like hi hello hey
""")

FUNCTION_WORDS = make_word_set("""
    a an the my your our his her their its it it's that that's this these those there there's here here's
    i i'm i'd i'll i've me you you're we we're he she they is are was were be been am do does did have has
    had will would can could should of on in at to for from with by about as and or but if because what
    what's which who how why when where not don't can't didn't isn't doesn't won't
""")

STOP_WORDS = (
    FILLERS
    | FUNCTION_WORDS
    | make_word_set("""
    yes yeah yep sure no right think believe guess maybe probably say says said mean meant see let let's
    looks reads got found enter number one again around wait make go use
""")
)

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

CURRENCY = r"(?:dollars?|bucks?|pounds?|quid|euros?|usd|gbp|eur)"
MINOR_CURRENCY_UNIT = r"(?:cents?|pence)"


def get_content_words(text: str) -> list[str]:
    return [word for word in split_words(text) if word not in STOP_WORDS]
