"""Decides which INVITEs are accepted. baresip does not authenticate them, so this is the only check."""

import hmac
import re
from collections.abc import Iterable, Mapping

from hookflash.graph.calls import Caller
from hookflash.graph.errors import AuthorError
from hookflash.lines.sip.settings import ListenAddress, SipSettings
from hookflash.lines.sip.uris import USER_PATTERN, parse_sip_address

SECRET_HEADER = "X-Hookflash-Secret"
_COMPACT_HEADER_NAMES = {"f": "from", "t": "to"}
_SECRET_PARAMETER = re.compile(r";secret=([A-Za-z0-9_-]*)", re.IGNORECASE)


class InviteRejectedError(Exception):
    """Its message is safe to log."""


class InviteFilter:
    def __init__(self, address: ListenAddress, settings: SipSettings, app_numbers: Iterable[str]) -> None:
        if settings.secret is None and not address.ip.is_loopback:
            raise AuthorError(
                f"anybody who can reach {address} could call the agents: set HOOKFLASH_SIP_SECRET "
                "(`openssl rand -hex 16` makes one), or listen on 127.0.0.1"
            )
        self._secret = settings.secret.get_secret_value() if settings.secret else None
        self._exposed_headers = settings.headers
        self._trunk_user = settings.trunk_user
        self.numbers = _build_number_aliases([*settings.numbers, *app_numbers])

    @property
    def required_headers(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(["From", "To", *_COMPACT_HEADER_NAMES, SECRET_HEADER, *self._exposed_headers])
        )

    def admit(self, number: str | None, headers: Mapping[str, str]) -> Caller:
        """Return the caller of an INVITE, or raise `InviteRejectedError`.

        `number` is the number that the Request-URI matched. It is None for a call to the trunk's registered
        contact, where only the To header has the dialed number.
        """
        headers = {
            _COMPACT_HEADER_NAMES.get(name.lower(), name.lower()): value for name, value in headers.items()
        }
        if not self._has_secret(headers):
            raise InviteRejectedError("the secret is missing or wrong")
        origin = parse_sip_address(headers.get("from", ""))
        return Caller(
            number=origin.user,
            dialled=number or self._get_dialed_number(headers.get("to", "")),
            name=origin.name,
            headers={
                name: self._mask_secret(headers[name.lower()])
                for name in self._exposed_headers
                if name.lower() in headers
            },
        )

    def _has_secret(self, headers: Mapping[str, str]) -> bool:
        if self._secret is None:
            return True
        uri_secret = _SECRET_PARAMETER.search(headers.get("to", ""))
        candidates = (headers.get(SECRET_HEADER.lower(), ""), uri_secret[1] if uri_secret else "")
        return any(hmac.compare_digest(candidate.encode(), self._secret.encode()) for candidate in candidates)

    def _get_dialed_number(self, to_header: str) -> str:
        user = parse_sip_address(to_header).user
        if user in self.numbers:
            return self.numbers[user]
        if user is not None and user == self._trunk_user:
            return user
        raise InviteRejectedError(f"{self._mask_secret(user or '')!r} is not a configured number")

    def _mask_secret(self, text: str) -> str:
        return text.replace(self._secret, "***") if self._secret else text


def _build_number_aliases(numbers: list[str]) -> dict[str, str]:
    """Map each number, with and without the leading "+", to its configured form. Carriers send either."""
    aliases = {}
    for number in numbers:
        if not re.fullmatch(USER_PATTERN, number):
            raise AuthorError(
                f"App.numbers has {number!r}, which cannot be dialled: write it like +14155550100"
            )
        if number.removeprefix("+").isdigit():
            aliases[number[1:] if number.startswith("+") else f"+{number}"] = number
    return aliases | {number: number for number in numbers}
