"""Determines a request's client address from its peer and the headers that reverse proxies add."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from aiohttp import hdrs, web

from hookflash.web.settings import SETTINGS

logger = logging.getLogger(__name__)

PROXY_HEADERS = (hdrs.X_FORWARDED_FOR, hdrs.FORWARDED, "X-Real-IP")
UNKNOWN_ADDRESS = "unknown"

_FORWARDED_FOR_PATTERN = re.compile(r"(?:^|[;,\s])for=([^;,\s]*)", re.IGNORECASE)
_HOST_AND_PORT_PATTERN = re.compile(r"\[(?P<ipv6>.*)\](?::\w+)?|(?P<ipv4>[\d.]+):\w+")


def parse_address(text: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(text)
        return address.ipv4_mapped or address if isinstance(address, IPv6Address) else address
    return None


def get_client_addresses(request: web.Request) -> dict[str, str]:
    """Return the client's address according to each proxy header, or the peer's under the key "".

    A proxy may set one header and pass the client's own value of another, so none takes precedence.
    """
    peer = request.remote or UNKNOWN_ADDRESS
    if not _is_trusted_proxy(request, peer):
        return {"": peer}
    addresses = {}
    for header in PROXY_HEADERS:
        if hops := list(_iter_hops(request, header)):
            untrusted_hops = [hop for hop in hops if not _is_trusted_proxy(request, hop)]
            addresses[str(header)] = untrusted_hops[-1] if untrusted_hops else hops[0]
    if not addresses and _has_public_host(request):
        _warn_missing_header(request.url.host)
    return addresses or {"": peer}


def _iter_hops(request: web.Request, header: str) -> Iterator[str]:
    """Yield the addresses in `header` without their ports, from the client to the nearest proxy."""
    value = ",".join(request.headers.getall(header, ()))
    # Not `request.forwarded`: there, a quote that the client leaves open hides the proxy's element.
    hops = (
        _FORWARDED_FOR_PATTERN.findall(value) if header == hdrs.FORWARDED else value.replace(",", " ").split()
    )
    for hop in hops:
        host = hop.strip('"')
        if match := _HOST_AND_PORT_PATTERN.fullmatch(host):
            host = match["ipv4"] or match["ipv6"]
        yield str(parse_address(host) or UNKNOWN_ADDRESS)


def _is_trusted_proxy(request: web.Request, hop: str) -> bool:
    address, networks = parse_address(hop), request.app[SETTINGS].trusted_proxies
    return address is not None and (address.is_loopback or any(address in network for network in networks))


def _has_public_host(request: web.Request) -> bool:
    host = request.url.host or ""
    return host != "localhost" and parse_address(host) is None


@lru_cache(maxsize=64)
def _warn_missing_header(host: str) -> None:
    """Cached, so that it logs once for each `host`."""
    logger.warning(
        "a proxy passed a call for %s without X-Forwarded-For, Forwarded or X-Real-IP, so "
        "HOOKFLASH_CALLS_PER_ADDRESS and HOOKFLASH_CALLS_PER_MINUTE cannot be applied per client",
        host,
    )
