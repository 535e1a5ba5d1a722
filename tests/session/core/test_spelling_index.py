import pytest

from hookflash.dialog.values.masking import replace_ranges
from hookflash.graph.fields import MASK
from hookflash.session.core.spelling_index import SpellingIndex

LONG_SPELLING = " ".join(f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyzäöü")


@pytest.mark.parametrize(
    ("spelling", "text", "expected"),
    [
        ("4071", "is 4 0, 7-1 right", f"is {MASK} right"),
        ("4071", "ref_4071x", f"ref_{MASK}x"),
        ("4071", "order 940715", "order 940715"),
        ("40715230", "id 9407152301", f"id 9{MASK}1"),
        ("Open Sesame", "'open\nsesame' opens", f"'{MASK}' opens"),
        ("hidden", f"{MASK} and hidden", f"{MASK} and {MASK}"),
        ("no", "no", "no"),
        (LONG_SPELLING, f"said {LONG_SPELLING}.", f"said {MASK}."),
    ],
)
def test_spelling_is_found_whatever_its_separators(spelling, text, expected):
    index = SpellingIndex()
    index.add_spelling(spelling)
    assert replace_ranges(text, index.find_ranges(text)) == expected
