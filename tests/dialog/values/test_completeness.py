import pytest

from hookflash.dialog.values import (
    is_utterance_complete,
)
from tests.dialog.values import samples
from tests.dialog.values.samples import US


@pytest.mark.parametrize(
    ("text", "field", "expected"),
    [
        ("four zero seven one", samples.PIN, True),
        ("Four zero.", samples.PIN, False),
        ("four zero seven one, no", samples.PIN, False),
        ("four zero seven one", samples.INVOICE, None),
        ("415 555", samples.PHONE, False),
        ("415 555 0132", samples.PHONE, True),
        ("March third", samples.BIRTH, False),
        ("March third nineteen", samples.BIRTH, False),
        ("March third nineteen eighty", samples.BIRTH, None),
        ("March 3rd, 1985.", samples.BIRTH, True),
        ("Yes.", samples.AGREED, None),
        ("Yes, please.", samples.AGREED, True),
        ("jo at", samples.EMAIL, False),
        ("I was charged twice and", None, False),
        ("My invoice number is.", None, False),
        ("I wanted to...", None, False),
        ("I need a", None, False),
        ("I was charged twice.", None, None),
        ("What is this charge for?", None, None),
        ("Yes it is.", None, None),
        ("I'll take plan A.", None, None),
    ],
)
def test_answer_completeness(text, field, expected):
    assert is_utterance_complete(text, field, US) is expected
