"""Masks a checkpoint before it is saved."""

from typing import Any

from hookflash.session.core.masking import SensitiveValueMasker


def mask_snapshot(snapshot: dict[str, Any], masker: SensitiveValueMasker) -> dict[str, Any]:
    """Mask the text of the JSON `snapshot`, and omit each variable that holds a sensitive value."""
    return snapshot | {
        "state": omit_sensitive_values(snapshot["state"], masker),
        "history": [_mask_history_item(item, masker) for item in snapshot["history"]],
        "stack": [frame | {"fields": _mask_fields(frame["fields"], masker)} for frame in snapshot["stack"]],
    }


def _mask_history_item(item: dict[str, Any], masker: SensitiveValueMasker) -> dict[str, Any]:
    masked_item = item | {
        key: masker.mask_output_data(item[key]) for key in ("content", "output") if key in item
    }
    if "arguments" in item:
        masked_item["arguments"] = masker.mask_json(item["arguments"], is_output=True)
    return masked_item


def _mask_fields(groups: dict[str, Any], masker: SensitiveValueMasker) -> dict[str, Any]:
    return {
        name: omit_sensitive_values(group, masker)
        if isinstance(group, dict)
        else masker.mask_output_data(group)
        for name, group in groups.items()
    }


def omit_sensitive_values(values: dict[str, Any], masker: SensitiveValueMasker) -> dict[str, Any]:
    """A resumed call would treat a masked value as real, but asks again for a missing one."""
    return {
        name: value
        for name, value in values.items()
        if masker.mask_output_data({name: value}) == {name: value}
    }
