import pytest

from hookflash.dialog.preamble import is_only_preamble

OPEN_QUESTION = "How can I help?"


@pytest.mark.parametrize(
    "text",
    [
        "Hi.",
        "Hello?",
        "Yeah.",
        "Um, okay.",
        "Hi Michael.",
        "Good morning, how are you today?",
        "Yes, good evening Linda. My name is Patricia Rodriguez.",
        "Hi. Oh, okay. My name is Dr. Anne-Marie O'Neil.",
        "hi my name is john smith",
        "hello this is john smith",
        "Hey there, it\u2019s Sam Okafor calling from Northwind Traders.",
        "Priya Raman here.",
        "My name's, uh, Lee.",
    ],
)
def test_greetings_and_introductions_are_preamble(text):
    assert is_only_preamble(text, OPEN_QUESTION, is_first_turn=True)


@pytest.mark.parametrize(
    "text",
    [
        "Hi, I'm locked out.",
        "Hello, this is urgent.",
        "Hi, refund please.",
        "My name is spelled wrong on my card.",
        "hi my name is john i need help",
        "Hi, my name is Dana. Cancel my order.",
        "Hola, quiero pagar.",
        "hi " * 2000,
    ],
    ids=lambda text: text[:40],
)
def test_request_is_not_preamble(text):
    assert not is_only_preamble(text, OPEN_QUESTION, is_first_turn=True)


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("What is your name?", "My name is Dana Whitfield."),
        ("Who am I speaking with?", "This is Dana."),
        ("What day suits you?", "It's Tuesday."),
        ("Shall I book it?", "Yeah, okay."),
    ],
)
def test_answer_is_not_preamble(question, text):
    assert not is_only_preamble(text, question, is_first_turn=False)
