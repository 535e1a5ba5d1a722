"""Validation of the payloads that agents pass to each other."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from hookflash.graph.errors import HandoffValidationError


def get_payload_fields(payload: Any) -> dict[str, Any]:
    """Return the fields of `payload` by name, or an empty dict for a scalar such as a string."""
    if isinstance(payload, BaseModel):
        return payload.model_dump(warnings=False)
    if isinstance(payload, Mapping):
        return dict(payload)
    names = getattr(payload, "__dict__", None) or getattr(payload, "__slots__", ())
    return {name: getattr(payload, name) for name in names if not name.startswith("_")}


def validate_payload(payload: Any, target: str, *schemas: type[BaseModel] | None) -> Any:
    """Validate `payload` against each of `schemas` in order, and return it as an instance of the last.

    A model instance is revalidated.
    """
    for schema in filter(None, schemas):
        is_builtin_value = isinstance(payload, str | bytes | int | float | list | tuple)
        try:
            payload = schema.model_validate(
                payload if is_builtin_value else get_payload_fields(payload), by_name=True
            )
        except ValidationError as error:
            # Exclude the input, which may contain a sensitive value.
            errors = [dict(detail) for detail in error.errors(include_url=False, include_input=False)]
            details = "; ".join(
                f"{'.'.join(map(str, detail['loc'])) or 'payload'}: {detail['msg']}"
                for detail in error.errors()
            )
            message = f"the payload for {target} is not a valid {schema.__name__}: {details}"
            raise HandoffValidationError(message, errors) from None
    return payload
