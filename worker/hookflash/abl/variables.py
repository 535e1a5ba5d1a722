"""Parses the INTENTS, GATHER and MEMORY sections."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, get_args

from hookflash.abl.node import KeyReaders, Node, defer_parsing, read_keys
from hookflash.graph.conditions import parse_condition
from hookflash.graph.errors import AuthorError
from hookflash.graph.fields import FieldKind, Gather, Memory
from hookflash.graph.intents import Intent

_FIELD_TYPES: dict[str, Any] = {
    **{kind: kind for kind in get_args(FieldKind)},
    "text": "string",
    "integer": int,
    "float": float,
    "currency": "money",
    "boolean": "yes_no",
    "enum": "choice",
}
_REQUIREMENT_KEYWORDS = ("required", "optional")
_INTENT_KEYS: KeyReaders = {
    "description": ("description", Node.read_text),
    "examples": ("examples", Node.read_text_list),
    "decide": ("decide", lambda node: node.read_choice({"embedding": "embedding", "llm": "llm"})),
}
_GATHER_KEYS: KeyReaders = {
    "prompt": ("prompt", Node.read_template),
    "type": ("type", lambda node: node.read_choice(_FIELD_TYPES)),
    "required": ("required", Node.read_boolean),
    "default": ("default", Node.read_literal),
    "options": ("options", Node.read_text_list),
    "length": ("length", Node.read_count),
    "validate": ("validate", defer_parsing),
    "confirm": (
        "confirm",
        lambda node: node.read_template() if " " in node.read_text() else node.read_boolean(),
    ),
    "retry_prompt": ("retry_prompt", Node.read_template),
    "max_retries": ("max_retries", Node.read_count),
    "sensitive": ("sensitive", Node.read_boolean),
}
_MEMORY_KEYS: KeyReaders = {
    "type": ("type", Node.read_text),
    "description": ("description", Node.read_text),
    "default": ("default", Node.read_literal),
    "initial": ("default", Node.read_literal),
    "initial_value": ("default", Node.read_literal),
    "sensitive": ("sensitive", Node.read_boolean),
}


def iter_declarations(section: Node) -> Iterator[Node]:
    """Yield a node keyed by each declared name, for the forms `name:`, `- name` and `- NAME: name`."""
    for entry in section.read_items() if section.value.startswith("[") else section.read_entries():
        if entry.is_item and not entry.children:
            raise entry.build_error(f"an entry of {section.label} is empty")
        head, *rest = entry.children if entry.is_item else [entry]
        name, value = head.key, head.value
        is_name_entry = (
            entry.is_item and name.lower() == "name" and value.lower() not in ("", *_REQUIREMENT_KEYWORDS)
        )
        if not name or is_name_entry:
            name, value = Node(head.source, value=value).read_text(), ""
        yield Node(head.source, name, value, [*head.children, *rest], is_block=head.is_block)


def read_intents(section: Node) -> list[Intent]:
    intents = []
    for entry in iter_declarations(section):
        if entry.key.lower() == "lexical_fallback":
            raise entry.build_unsupported_error(
                entry.key, "; intents are matched by meaning, with no LLM needed"
            )
        is_block = entry.is_compound or not entry.value
        arguments = (
            entry.read_mapping("an intent", _INTENT_KEYS) if is_block else {"description": entry.read_text()}
        )
        intents.append(Intent(entry.validate_name(entry.key), source=entry.source, **arguments))
    return intents


def read_gather(section: Node) -> list[Gather]:
    fields = []
    for entry in iter_declarations(section):
        name = entry.validate_name(entry.key)
        if entry.value.lower() in _REQUIREMENT_KEYWORDS:
            arguments = {"required": entry.value.lower() == "required"}
            arguments |= read_keys(entry.children, "a GATHER field", _GATHER_KEYS)
        else:
            arguments = entry.read_mapping("a GATHER field", _GATHER_KEYS)
        fields.append(_build_field(name, entry, arguments))
    return fields


def _build_field(name: str, entry: Node, arguments: dict[str, Any]) -> Gather:
    if "validate" in arguments:
        arguments["validate"] = _read_validation(name, arguments["validate"])
    with entry.locate_errors():
        return Gather(name, source=entry.source, **arguments)


def _read_validation(name: str, node: Node) -> str:
    """Return the VALIDATE value as a condition on the field `name`. A regex becomes a `matches` condition."""
    text = node.read_text()
    with suppress(AuthorError):
        if name in parse_condition(text).paths:
            return text
    if re.match(rf"[a-z_]+\(.*\)$|{name}\s", text):
        raise node.build_unsupported_error(
            f"VALIDATE `{text}`", f"; write a pattern, or a condition such as {name} > 0"
        )
    escaped = text.replace('"', '\\"')
    return f'{name} matches "{escaped}"'


def read_memory(section: Node) -> list[Memory]:
    session = section.read_mapping("MEMORY", {"session": ("session", defer_parsing)}).get("session")
    variables = []
    for entry in iter_declarations(session) if session else ():
        arguments = entry.read_mapping("a MEMORY variable", _MEMORY_KEYS)
        arguments.pop("type", None)  # accepted, but has no effect: a value keeps the type of its source
        variables.append(Memory(entry.validate_name(entry.key), source=entry.source, **arguments))
    return variables
