"""Removing committed words from a later transcript of the same speech."""

import pytest

from hookflash.speech.transcript_alignment import remove_prefix


@pytest.mark.parametrize(
    ("committed", "text", "expected"),
    [
        ("", "do not cancel", "do not cancel"),
        ("yes please", "Yes, please.", ""),
        ("four zero seven one", "4071", ""),
        ("four zero seven one", "4071. Do not cancel it.", "Do not cancel it."),
        ("four oh seven one", "4,071 thanks", "thanks"),
        ("4071", "four zero seven one thanks", "thanks"),
        ("four thousand and seventy one", "4071 thanks", "thanks"),
        ("four zero", "4071 thanks", "71 thanks"),
        ("five five", "five five five", "five"),
        ("five five", "555", "5"),
        ("twenty one", "Twenty-one, not twelve.", "not twelve."),
        ("pay fifty dollars", "Pay $50 not today", "not today"),
        ("the first of may", "The 1st of May, not June.", "not June."),
        ("a new check book", "A new checkbook, not a card.", "not a card."),
        ("um I want to pay", "I want to pay, not cancel.", "not cancel."),
        ("I want to can", "I want to cancel my order", "my order"),
        ("my order is late", "my order", ""),
        ("sí señor", "Sí, señor. No cancele.", "No cancele."),
    ],
)
def test_remove_prefix_returns_only_new_words(committed, text, expected):
    assert remove_prefix(text, committed) == expected
