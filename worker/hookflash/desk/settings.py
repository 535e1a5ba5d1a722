"""Desk settings, read from environment variables."""

from pydantic import HttpUrl
from pydantic_settings import BaseSettings, SettingsConfigDict


class DeskSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HOOKFLASH_", env_ignore_empty=True)

    node_url: HttpUrl | None = None
    """URL at which other `serve` nodes reach this node, to relay a human agent's audio to its calls."""
