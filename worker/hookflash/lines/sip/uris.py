"""Parses From and To headers, and builds the SIP URI of a destination."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from hookflash.graph.errors import AuthorError
from hookflash.lines.telephony import parse_phone_number

USER_PATTERN = r"[A-Za-z0-9+*_.~-]{1,64}"
HOST_PATTERN = r"(?:[A-Za-z0-9.-]{1,253}|\[[0-9A-Fa-f:.]{2,45}\])(?::[0-9]{1,5})?"

_QUOTED_NAME = re.compile(r'\s*"((?:[^"\\]|\\.)*)"')
_URI = re.compile(rf"(?:sips?|tel):(?P<user>[^@;>\s]*)(?:[^@>\s]*@(?P<host>{HOST_PATTERN}))?", re.IGNORECASE)
_DIALABLE_URI = re.compile(r"sips?:[!#-;=?-~]+")  # printable, without a space, a quote or angle brackets
_MAX_FIELD_LENGTH = 128


@dataclass(frozen=True)
class SipAddress:
    name: str | None = None
    user: str | None = None
    host: str | None = None


def parse_sip_address(header: str) -> SipAddress:
    """Parse `"Name" <sip:user@host;params>;params` or one of its shorter forms."""
    if quoted := _QUOTED_NAME.match(header):
        name, address = re.sub(r"\\(.)", r"\1", quoted[1]), header[quoted.end() :]
    else:
        name, _, address = header.rpartition("<")
    uri = _URI.search(address)
    if uri is None:
        return SipAddress(_sanitize_field(name))
    if uri["host"] is None and not uri[0].lower().startswith("tel:"):
        return SipAddress(_sanitize_field(name))  # `sip:host` names no user
    return SipAddress(_sanitize_field(name), _sanitize_field(unquote(uri["user"])), uri["host"])


def build_sip_uri(address: str, number_host: str | None) -> str:
    """Return a SIP URI unchanged, and a phone number as a user at `number_host`."""
    if _DIALABLE_URI.fullmatch(address):
        return address
    number = parse_phone_number(address)
    if number_host is None:
        raise AuthorError(f"dialling the number {address!r} needs a trunk: set HOOKFLASH_SIP_TRUNK")
    return f"sip:{number}@{number_host}"


def _sanitize_field(text: str) -> str | None:
    return "".join(filter(str.isprintable, text[:_MAX_FIELD_LENGTH])).strip() or None
