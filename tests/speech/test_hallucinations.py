"""Detection of transcripts that an STT produces from non-speech audio."""

import pytest

from hookflash.speech.hallucinations import is_hallucination


@pytest.mark.parametrize(
    ("text", "voiced_seconds", "expected"),
    [
        ("Thank you for watching!", 2.0, True),
        ("I will see you next time.", 0.2, True),
        ("[coughs]", 0.6, True),
        ("(dog barking)", 1.0, True),
        ("No.", 0.1, False),
        ("Thank you.", 0.3, False),
        ("(415) 555-0132", 3.0, False),
        ("words that the VAD missed", 0, False),
    ],
)
def test_hallucinations_are_distinguished_from_speech(text, voiced_seconds, expected):
    assert is_hallucination(text, voiced_seconds) is expected
