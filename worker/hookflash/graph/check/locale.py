"""Checks the app's `region` and `timezone`."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import phonenumbers

from hookflash.graph.app import App
from hookflash.graph.check.diagnostic import Diagnostic, create_error


def iter_diagnostics(app: App) -> Iterator[Diagnostic]:
    if app.region.upper() not in phonenumbers.SUPPORTED_REGIONS:
        message = f"there is no region {app.region!r}; write a two-letter ISO code, such as US or GB"
        yield create_error("UNKNOWN_REGION", app.source, message)
    try:
        ZoneInfo(app.timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        message = f"there is no time zone {app.timezone!r}; write one such as Europe/London"
        yield create_error("UNKNOWN_TIMEZONE", app.source, message)
