"""Settings of the HTTP server."""

from typing import Annotated, Any

from aiohttp import web
from pydantic import AfterValidator, BeforeValidator, IPvAnyNetwork, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from yarl import URL


def _split_commas(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _parse_origin(value: str) -> str:
    url = URL(value)
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError(f"{value!r} is not an address like https://example.com")
    return str(url.origin())


def _parse_origin_or_wildcard(value: str) -> str:
    return value if value == "*" else _parse_origin(value)


_CommaSeparated = BeforeValidator(_split_commas)


class WebSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HOOKFLASH_", env_ignore_empty=True)

    public_url: Annotated[str, AfterValidator(_parse_origin)] | None = None
    """The external URL of this server, if it is behind a proxy or has a host name."""
    allowed_hosts: Annotated[list[Annotated[str, AfterValidator(str.lower)]], NoDecode, _CommaSeparated] = []
    allowed_origins: Annotated[
        list[Annotated[str, AfterValidator(_parse_origin_or_wildcard)]], NoDecode, _CommaSeparated
    ] = []
    """Other origins that may embed the widget. They have no access to the console API."""
    trusted_proxies: Annotated[list[IPvAnyNetwork], NoDecode, _CommaSeparated] = []

    max_calls: PositiveInt = 100
    max_call_seconds: PositiveFloat = 3600
    calls_per_address: PositiveInt = 10
    calls_per_minute: PositiveInt = 20
    drain_seconds: PositiveFloat = 600


SETTINGS = web.AppKey("settings", WebSettings)
