"""Offers the dialog commands to the LLM as tools. Their executor is the one that the local reader uses."""

from dataclasses import dataclass
from typing import Any

from livekit.agents import llm

from hookflash.dialog import values
from hookflash.dialog.command_executor import apply_commands
from hookflash.dialog.commands import Cancel, Command, Confirm, Deny, GoBack, SetField, Skip
from hookflash.dialog.slot_filling import get_unlocked_fields
from hookflash.dialog.state import DialogState
from hookflash.graph.fields import Gather
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.tools.builtin_tool import BuiltinTool, create_builtin_tool

_VALUE_FORMATS = {
    "date": "YYYY-MM-DD",
    "time": "HH:MM, 24-hour",
    "card_expiry": "MM/YY",
    "yes_no": "true or false",
    "number": "digits",
    "money": "digits, no symbol",
}


@dataclass(frozen=True)
class CommandTools:
    dialog_state: DialogState
    contexts: DialogContextFactory

    def create_tools(self) -> list[BuiltinTool]:
        """Return only the tools whose commands apply to the current state."""
        state, tools = self.dialog_state, []
        fields = {field.name: field for field in (*get_unlocked_fields(state), *state.get_answers())}
        if recordable_fields := [field for field in fields.values() if not field.sensitive]:
            tools.append(self._create_record_tool(recordable_fields))
        if state.awaited_field is None and not state.is_cancelled:
            return tools
        if reopenable_fields := list(fields.values() if state.is_cancelled else state.get_answers()):
            tools.append(self._create_go_back_tool(reopenable_fields))
        if state.awaited_field is None:
            return tools
        label = state.awaited_field.label
        descriptions: dict[str, tuple[Command, str]] = {
            "skip_field": (Skip(), f"The caller cannot or will not give the {label}."),
            "cancel_task": (Cancel(), "The caller no longer wants what these questions are for."),
        }
        if state.is_reading_back:
            descriptions["confirm_value"] = Confirm(), f"The caller agrees that the {label} is right."
            descriptions["deny_value"] = Deny(), f"The caller says that the {label} is wrong."
        return [*tools, *(self._create_tool(name, *details) for name, details in descriptions.items())]

    def _apply_commands(self, *commands: Command) -> list[str]:
        return apply_commands(commands, self.dialog_state, self.contexts.create_context(self.dialog_state))

    def _create_tool(self, name: str, command: Command, description: str) -> BuiltinTool:
        def apply_command(_: dict[str, Any]) -> None:
            self._apply_commands(command)

        return create_builtin_tool(name, description, {}, apply_command)

    def _create_record_tool(self, fields: list[Gather]) -> BuiltinTool:
        def record_fields(arguments: dict[str, Any]) -> None:
            locale = self.contexts.create_context(self.dialog_state).locale
            commands, errors = [], []
            for field in fields:
                if arguments.get(field.name) in (None, ""):
                    continue
                try:
                    commands.append(
                        SetField(field, values.coerce_value(arguments[field.name], field, locale))
                    )
                except ValueError as error:
                    errors.append(f"{field.name}: {error}")
            errors += [f"{name} is not acceptable" for name in self._apply_commands(*commands)]
            if errors:
                raise llm.ToolError("; ".join(errors))

        properties = {field.name: _build_field_schema(field) for field in fields}
        description = (
            "Record values that the caller has stated or corrected. Leave out the others, and never guess."
        )
        return create_builtin_tool("record_fields", description, {"properties": properties}, record_fields)

    def _create_go_back_tool(self, fields: list[Gather]) -> BuiltinTool:
        fields_by_name = {field.name: field for field in fields}

        def go_back(arguments: dict[str, Any]) -> None:
            name = arguments.get("field")
            if name is not None and str(name) not in fields_by_name:
                raise llm.ToolError(f"field must be one of: {', '.join(fields_by_name)}")
            self._apply_commands(GoBack(fields_by_name.get(str(name))))

        parameters = {"properties": {"field": {"type": "string", "enum": list(fields_by_name)}}}
        description = "Ask for a field again, when the caller wants to change it and has given no new value."
        return create_builtin_tool("go_back", description, parameters, go_back)


def _build_field_schema(field: Gather) -> dict[str, Any]:
    schema = {"type": "string", "description": f"{field.prompt} {_VALUE_FORMATS.get(field.kind, '')}".strip()}
    return schema | {"enum": list(field.options)} if field.options else schema
