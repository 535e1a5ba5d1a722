"""Reads settings from environment variables."""

from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings

from hookflash.graph.errors import AuthorError

Settings = TypeVar("Settings", bound=BaseSettings)


def read_settings(settings_class: type[Settings], **overrides: Any) -> Settings:
    """Raise an `AuthorError` that names each missing or invalid variable."""
    try:
        return settings_class(**overrides)
    except ValidationError as error:
        prefix = settings_class.model_config.get("env_prefix", "")
        # Not chained: the cause quotes the values, and one of them may be a secret.
        raise AuthorError("; ".join(_format_error(prefix, details) for details in error.errors())) from None


def _format_error(prefix: str, details: ErrorDetails) -> str:
    cause = details["msg"].removeprefix("Value error, ")
    if not details["loc"]:
        return cause
    variable = f"{prefix}{details['loc'][0]}".upper()
    return f"{variable} is not set" if details["type"] == "missing" else f"{variable}: {cause}"
