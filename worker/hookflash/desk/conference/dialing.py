"""Outbound dialing with a deadline that does not depend on the dialer."""

import asyncio

from hookflash.lines.line import Dialer, DialResult

DIAL_GRACE_SECONDS = 5.0
"""Time after the ring timeout within which a dialer must return its result."""


async def dial_with_deadline(dialer: Dialer, address: str, ring_timeout: float) -> DialResult:
    """Dial `address` once. A missed deadline gives `unknown` and no retry, as the phone may be ringing."""
    try:
        async with asyncio.timeout(ring_timeout + DIAL_GRACE_SECONDS):
            return await dialer.dial(address, timeout=ring_timeout)
    except TimeoutError:
        return DialResult("unknown")
