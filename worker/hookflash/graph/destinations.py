"""Resolves and authorizes the destinations of outbound calls and transfers.

A destination may come from an LLM or a caller. It therefore either selects a configured address or is rebuilt
from its digits, and cannot inject a host, parameter or header.
"""

import re

import phonenumbers

from hookflash.graph.app import App
from hookflash.graph.errors import AuthorError

_MAX_DESTINATION_CHARS = 256
_NUMBER = re.compile(r"\+?[0-9 ().-]+")
_PUNCTUATION = re.compile(r"[ ().-]")
_MAX_E164_DIGITS = 15
_MAX_EXTENSION_DIGITS = 6


def resolve_destination(app: App, destination: str) -> str:
    """Return the SIP URI or number for `destination`. Raise `AuthorError` if `app` does not allow it."""
    if len(destination) > _MAX_DESTINATION_CHARS:
        raise AuthorError(
            f"a destination has at most {_MAX_DESTINATION_CHARS} characters, got {len(destination)}"
        )
    if destination in app.destinations:
        return app.destinations[destination]

    configured_addresses = [
        *app.destinations.values(),
        *(phone for queue in app.queues for phone in queue.phones),
    ]
    if destination in configured_addresses:
        return destination

    number = _normalize_number(destination, app.region)
    if number is not None:
        for address in configured_addresses:
            if _normalize_number(address, app.region) == number:
                return address
        prefixes = (_PUNCTUATION.sub("", prefix) for prefix in app.allowed_prefixes)
        if any(prefix and number.startswith(prefix) for prefix in prefixes):
            return number
    raise AuthorError(
        f"{destination!r} may not be dialled: it is not in App.destinations, a queue's phones, "
        "or a number under App.allowed_prefixes"
    )


def _normalize_number(text: str, region: str) -> str | None:
    """Return `text` as an E.164 number or as the digits of an extension, or None if it is neither.

    A full number always becomes E.164, so that "1 900..." cannot match the extension prefix "1".
    """
    if not _NUMBER.fullmatch(text):
        return None
    try:
        parsed = phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None
    if phonenumbers.is_possible_number_with_reason(parsed) == phonenumbers.ValidationResult.IS_POSSIBLE:
        number = phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.E164)
        return number if len(number) <= _MAX_E164_DIGITS + 1 else None
    digits = _PUNCTUATION.sub("", text)
    return digits if digits.isdigit() and len(digits) <= _MAX_EXTENSION_DIGITS else None
