"""Parses the rows of other workers, which may run another version."""

import logging
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import ValidationError

from hookflash.desk.api_models import ApiModel

logger = logging.getLogger(__name__)

Model = TypeVar("Model", bound=ApiModel)


def parse_row(model: type[Model], row: Any) -> Model | None:
    """Return None if `row` is invalid, so that it does not hide the other rows."""
    try:
        return model.model_validate(row)
    except ValidationError as error:
        _log_invalid_row(
            model.__name__, tuple(str(key) for item in error.errors() for key in item["loc"][:1])
        )
        return None


def parse_rows(model: type[Model], rows: Iterable[Any]) -> list[Model]:
    """Return the valid `rows`."""
    return [parsed for row in rows if (parsed := parse_row(model, row)) is not None]


@lru_cache(maxsize=128)
def _log_invalid_row(model_name: str, invalid_keys: tuple[str, ...]) -> None:
    """Cached, so that a row that is polled every second is logged once."""
    logger.error(
        "ignoring a %s row with the invalid keys %s; check the workers' versions", model_name, invalid_keys
    )
