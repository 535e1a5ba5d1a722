import pytest

from hookflash.dialog.values import (
    mask_sensitive_values,
)
from hookflash.graph.fields import MASK, Gather
from tests.dialog.values import samples
from tests.dialog.values.samples import US


@pytest.mark.parametrize(
    "text", ["4071", "it's four oh", "for to ate won", "I need to say 4 0", "I don't know, 40?"]
)
def test_answer_to_sensitive_field_is_fully_masked(text):
    assert mask_sensitive_values(text, [samples.PIN], samples.PIN, US) == MASK


@pytest.mark.parametrize(
    "text",
    ["hang on", "I don't know", "I want to talk to a person", "is this secure?", "how long will this take"],
)
def test_non_answer_to_sensitive_field_is_not_masked(text):
    assert mask_sensitive_values(text, [samples.PIN], samples.PIN, US) == text


@pytest.mark.parametrize(
    ("text", "awaited", "expected"),
    [
        ("my pin is four zero seven one, thanks", None, f"my pin is {MASK}, thanks"),
        ("PIN 40, no, 41", None, f"PIN {MASK}, no, {MASK}"),
        ("I was born on March third, 1985.", None, f"I was born on {MASK}."),
        ("It's Jo, March 3rd 1985", None, f"It's Jo, {MASK}"),
        ("5230, and March 3rd 1985", samples.INVOICE, f"5230, and {MASK}"),
        ("my password is open sesame", None, f"my password is {MASK}"),
        ("5230", samples.INVOICE, "5230"),
        ("I was charged 2 times", None, "I was charged 2 times"),
        ("I forgot my password", None, "I forgot my password"),
    ],
)
def test_unprompted_sensitive_values_are_masked(text, awaited, expected):
    assert (
        mask_sensitive_values(
            text, [samples.PIN, samples.BIRTH, Gather("password", sensitive=True)], awaited, US
        )
        == expected
    )


@pytest.mark.parametrize("text", ["I was billed twice on invoice 4072", "I want a refund for 6118"])
def test_number_is_not_masked_as_sensitive_date(text):
    assert mask_sensitive_values(text, [samples.BIRTH], None, US) == text
