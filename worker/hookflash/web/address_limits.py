"""Limits the call rate and concurrent calls of each client address. Loopback clients are exempt."""

from collections import Counter, OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ipaddress import IPv6Address, IPv6Network

from aiohttp import web

from hookflash.rate_limit import TokenBucket
from hookflash.web.client_address import parse_address
from hookflash.web.settings import WebSettings

MAX_TRACKED_ADDRESSES = 10_000


_ClientKey = tuple[str, str]


class AddressLimiter:
    """`addresses` is a result of `get_client_addresses`, and a call must be within the limits of each.

    Each header is counted separately, so a forged one neither lifts a limit nor uses another client's quota.
    """

    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        self._buckets: OrderedDict[_ClientKey, TokenBucket] = OrderedDict()
        self._active_call_counts: Counter[_ClientKey] = Counter()

    def admit_call(self, addresses: Mapping[str, str]) -> bool:
        """Count a call attempt from `addresses`, and return whether it is within the limits."""
        return all(map(self._admit_client, _iter_client_keys(addresses)))

    @contextmanager
    def hold_slot(self, addresses: Mapping[str, str]) -> Iterator[None]:
        slot = Counter(_iter_client_keys(addresses))
        self._active_call_counts += slot
        try:
            yield
        finally:
            self._active_call_counts -= slot

    def _admit_client(self, client_key: _ClientKey) -> bool:
        per_minute = self._settings.calls_per_minute
        bucket = self._buckets.pop(client_key, None) or TokenBucket(per_minute / 60, per_minute)
        self._buckets[client_key] = bucket
        if len(self._buckets) > MAX_TRACKED_ADDRESSES:
            self._buckets.popitem(last=False)
        return (
            self._active_call_counts[client_key] < self._settings.calls_per_address and bucket.try_consume()
        )


def _iter_client_keys(addresses: Mapping[str, str]) -> Iterator[_ClientKey]:
    """Yield a key for each address except loopback. One IPv6 client controls a whole /64 prefix."""
    for header, address in addresses.items():
        parsed = parse_address(address)
        if parsed is not None and parsed.is_loopback:
            continue
        if isinstance(parsed, IPv6Address):
            yield header, str(IPv6Network((int(parsed), 64), strict=False))
        else:
            yield header, address


ADDRESS_LIMITER = web.AppKey("address_limits", AddressLimiter)
