"""Keeps options from a function or a variable consistent with the values that they depend on."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from hookflash.dialog.context import DialogContext
from hookflash.dialog.state import DialogState, ResolvedOptions
from hookflash.graph.errors import AuthorError
from hookflash.graph.fields import Gather
from hookflash.graph.paths import get_path_value
from hookflash.graph.templates import format_value
from hookflash.graph.tools import get_tool_parameters


def get_option_inputs(field: Gather, dialog_state: DialogState, context: DialogContext) -> Any:
    """Return the value of the source variable, or the fields and state that the source function takes.

    Built-in variables are left out, because `now` and `input` change with every turn.
    """
    if isinstance(field.option_source, str):
        value = get_path_value(context.build_scope(dialog_state), field.option_source)
        return list(value) if isinstance(value, list) else value  # a tool may change the list in place
    variables = {**context.state, **dialog_state.fields}
    return {name: variables.get(name) for name in get_tool_parameters(field.option_source)}


def discard_stale_options(dialog_state: DialogState, context: DialogContext) -> None:
    """Clear options whose inputs have changed, and the choices made from them, in declaration order."""
    for field in dialog_state.gather:
        if field.option_source is None:
            continue
        inputs = get_option_inputs(field, dialog_state, context)
        if resolved := dialog_state.resolved_options.get(field.name):
            if resolved.inputs != inputs:
                dialog_state.discard_options(field.name)
        elif field.name in dialog_state.fields:  # passed by another agent, or restored from a checkpoint
            dialog_state.set_resolved_options(ResolvedOptions(field, inputs))


def resolve_options(field: Gather, values: Any, inputs: Any, default_prompt: str) -> ResolvedOptions:
    """Raise `AuthorError` unless `values` is None or a collection of strings, numbers or dates."""
    if values is None:
        values = ()
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise AuthorError(f"the options of {field.name} must be a list, not a {type(values).__name__}")
    items = list(values)
    if any(isinstance(item, Mapping | list | tuple) for item in items):
        raise AuthorError(f"each option of {field.name} must be the text to say, not a mapping or a list")
    options = tuple(dict.fromkeys(text for item in items if (text := str(format_value(item)).strip())))
    return ResolvedOptions(replace(field, options=options, prompt=field.prompt or default_prompt), inputs)


def find_field_to_change(field: Gather, dialog_state: DialogState) -> Gather | None:
    """Return the last field that the caller gave and that the options of `field` depend on."""
    if not callable(field.option_source):
        return None
    names = get_tool_parameters(field.option_source).keys() & dialog_state.fields.keys() - dialog_state.locked
    return next((other for other in reversed(dialog_state.gather) if other.name in names), None)
