"""Phone numbers, DTMF keys and SIP status codes, shared by the SIP and room lines."""

import re

from hookflash.graph.errors import AuthorError
from hookflash.lines.line import DialOutcome

_DIAL_OUTCOMES: dict[int, DialOutcome] = {
    **dict.fromkeys((486, 600), "busy"),
    **dict.fromkeys((408, 480, 487), "no_answer"),
    **dict.fromkeys((403, 433, 603, 607, 608), "refused"),
}


def get_dial_outcome(sip_status: int) -> DialOutcome:
    """Return the outcome of an INVITE that failed with `sip_status`."""
    return _DIAL_OUTCOMES.get(sip_status, "failed")


def parse_phone_number(address: str) -> str:
    """Return the number in `address`, without the `tel:` scheme and visual separators."""
    number = re.sub(r"[ ().-]", "", address.removeprefix("tel:"))
    if not re.fullmatch(r"\+?[0-9*]+", number):
        raise AuthorError(
            f"the destination {address!r} is neither a SIP URI (sip:user@host) nor a phone number"
        )
    return number


def validate_dtmf_keys(keys: str) -> None:
    """Raise `ValueError` for an invalid key. The message omits `keys`, which may be a PIN."""
    if not re.fullmatch(r"[0-9A-D*#,]*", keys):
        raise ValueError("valid keys are 0-9, A-D, * and #, and a comma for a pause")
