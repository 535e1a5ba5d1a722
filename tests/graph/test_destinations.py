import pytest

from hookflash.graph.app import App
from hookflash.graph.destinations import resolve_destination
from hookflash.graph.errors import AuthorError
from hookflash.graph.queues import Queue

APP = App(
    destinations={"sales": "sip:sales@pbx.example", "branch": "+1 212 555 0142"},
    allowed_prefixes=["+1 415", "1", ""],
    queues=[Queue("support", phones=["sip:desk@pbx.example", "sales"])],
)


@pytest.mark.parametrize(
    ("destination", "address"),
    [
        ("sales", "sip:sales@pbx.example"),
        ("sip:sales@pbx.example", "sip:sales@pbx.example"),
        ("sip:desk@pbx.example", "sip:desk@pbx.example"),
        ("(212) 555-0142", "+1 212 555 0142"),
        ("+14155550100", "+14155550100"),
        ("415.555.0100", "+14155550100"),
        ("1204", "1204"),
    ],
)
def test_an_allowed_destination_resolves_to_an_address(destination, address):
    assert resolve_destination(APP, destination) == address


@pytest.mark.parametrize(
    "destination",
    [
        "",
        "+",
        "support",
        "911",
        "+19005550100",
        "1 900 555 0100",
        "011 44 20 7946 0000",
        "+1415",
        "+141555501001234",
        "+14155550100@other.example",
        "sip:+14155550100@other.example",
        "+14155550100;maddr=other.example",
        "+14155550100?Route=other.example",
        "+14155550100\r\nRoute: other.example",
        "+14155550100\n",
        "+14155550100,,9005550100",
        "+1415555010\u0660",
        "sip:sales@pbx.example;transport=tcp",
        "1" * 100_000,
    ],
    ids=lambda destination: repr(destination[:40]),
)
def test_a_disallowed_destination_is_refused(destination):
    with pytest.raises(AuthorError, match="destination"):
        resolve_destination(APP, destination)
