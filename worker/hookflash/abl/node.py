"""The ABL syntax tree node, and its conversions to typed values."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hookflash.graph.check.diagnostic import ProjectError, create_error, format_suggestion
from hookflash.graph.errors import AuthorError
from hookflash.graph.source_location import SourceLocation

T = TypeVar("T")

# An apostrophe inside a word does not start a quoted string.
QUOTED = r"""(?<!\w)(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|“[^“”]*”)"""
_KEY = re.compile(r"([^\W\d][\w.-]*)\s*:(?!//)\s*(.*)")
_NAME = re.compile(r"[^\W\d]\w*")
_PUNCTUATION = re.compile(rf"{QUOTED}|[\[\]{{}}(),]")
_HANDLEBARS = {
    r"\{\{\s*#if\s++([^{}]+)\}\}": r"{% if \1 %}",
    r"\{\{\s*#unless\s++([^{}]+)\}\}": r"{% if not \1 %}",
    r"\{\{\s*else\s*\}\}": "{% else %}",
    r"\{\{\s*/(if|unless)\s*\}\}": "{% endif %}",
}
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass
class Node:
    source: SourceLocation
    key: str = ""
    value: str = ""
    """The source text of the value, including any quotes."""
    children: list["Node"] = field(default_factory=list)
    is_item: bool = False
    """Whether this is a `-` list item, whose content is `children`."""
    is_block: bool = False

    @classmethod
    def parse(cls, content: str, source: SourceLocation) -> "Node":
        pair = _KEY.fullmatch(content)
        return cls(source, pair[1], pair[2]) if pair else cls(source, value=content)

    @property
    def label(self) -> str:
        return self.key or (f"`{self.value[:40]}`" if self.value else "this entry")

    @property
    def is_quoted(self) -> bool:
        return re.fullmatch(QUOTED, self.value) is not None

    @property
    def is_compound(self) -> bool:
        return bool(self.children) or (self.value[:1] in ("[", "{") and not self.value.startswith("{{"))

    def build_error(self, message: str, code: str = "ABL_SYNTAX") -> ProjectError:
        return ProjectError([create_error(code, self.source, message)])

    def build_unsupported_error(self, construct: str, hint: str) -> ProjectError:
        return self.build_error(f"hookflash does not run {construct}{hint}", "ABL_UNSUPPORTED")

    @contextmanager
    def locate_errors(self) -> Iterator[None]:
        """Convert an `AuthorError` to a `ProjectError` at this node's source location."""
        try:
            yield
        except ProjectError:
            raise
        except AuthorError as cause:
            raise self.build_error(str(cause)) from None

    def read_raw(self) -> str:
        if self.children:
            raise self.children[0].build_error(
                f"{self.label} takes one value and no indented lines; for several lines of text use `|`"
            )
        if not self.value:
            raise self.build_error(f"{self.label} needs a value")
        return self.value

    def read_text(self) -> str:
        value = self.read_raw()
        if self.is_block:
            return value
        if self.is_quoted:
            return value[1:-1].replace("\\" + value[0], value[0])
        if value[0] in "\"'“":
            raise self.build_error(
                f'{self.label} must end where its quotes close; write an inner quote as \\"'
            )
        return value

    def read_template(self) -> str:
        text = self.read_text()
        for handlebars, jinja in _HANDLEBARS.items():
            text = re.sub(handlebars, jinja, text)
        return text

    def read_name(self) -> str:
        return self.validate_name(self.read_text())

    def validate_name(self, name: str) -> str:
        if not _NAME.fullmatch(name):
            raise self.build_error(f"`{name[:40]}` is not a name; use letters, digits and underscores")
        return name

    def read_choice(self, choices: Mapping[str, T]) -> T:
        word = self.read_text()
        if word.lower() not in choices:
            raise self.build_unsupported_error(
                f"{self.key} `{word[:40]}`", f"; use one of: {', '.join(choices)}"
            )
        return choices[word.lower()]

    def read_boolean(self) -> bool:
        if self.read_text().lower() not in _BOOLEANS:
            raise self.build_error(f"{self.label} must be true or false, got `{self.value[:40]}`")
        return _BOOLEANS[self.read_text().lower()]

    def read_integer(self) -> int:
        if not re.fullmatch(r"-?\d{1,9}", self.read_text()):
            raise self.build_error(f"{self.label} must be a whole number, got `{self.value[:40]}`")
        return int(self.read_text())

    def read_count(self) -> int:
        if self.read_integer() < 0:
            raise self.build_error(f"{self.label} cannot be negative, got {self.read_integer()}")
        return self.read_integer()

    def read_literal(self) -> Any:
        """Return an unquoted number, boolean, null or list as that type, and any other value as a string."""
        word = self.value.lower()
        if word.startswith("["):
            return tuple(item.read_text() for item in self.read_items())
        if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", word):
            return float(word) if "." in word else int(word)
        return {"true": True, "false": False, "null": None}.get(word, self.read_text())

    def read_items(self) -> list["Node"]:
        """Return the items of a `-` list or an inline `[a, b]` list. A scalar is a list of one item."""
        if self.value:
            return self.split_inline("[]") if self.read_raw().startswith("[") else [self]
        for child in self.children:
            if not child.is_item:
                raise child.build_error(f"{self.label} is a list; start each entry with `- `")
        return [child._unwrap_item() for child in self.children]

    def _unwrap_item(self) -> "Node":
        return self.children[0] if len(self.children) == 1 and not self.children[0].key else self

    def read_text_list(self) -> list[str]:
        return [item.read_text() for item in self.read_items()]

    def read_entries(self) -> list["Node"]:
        """Return the entries of an indented block or an inline `{a: b}` mapping."""
        if not self.value:
            return self.children
        if not self.read_raw().startswith("{"):
            raise self.build_error(f"{self.label} takes `key: value` lines, indented below it")
        return self.split_inline("{}")

    def split_inline(self, brackets: str) -> list["Node"]:
        if not self.value.endswith(brackets[1]):
            raise self.build_error(f"{self.label} must end with `{brackets[1]}` on the same line")
        inner, parts, start, depth = self.value[1:-1], [], 0, 0
        for match in _PUNCTUATION.finditer(inner):
            depth += (match[0] in ("[", "{", "(")) - (match[0] in ("]", "}", ")"))
            if match[0] == "," and depth == 0:
                parts.append(inner[start : match.start()].strip())
                start = match.end()
        parts = [part for part in (*parts, inner[start:].strip()) if part]
        if brackets == "[]":
            return [Node(self.source, value=part) for part in parts]
        return [Node.parse(part, self.source) for part in parts]

    def read_pairs(self) -> dict[str, str]:
        mapping: dict[str, str] = {}
        for entry in self.read_entries():
            if not entry.key or entry.key in mapping:
                raise entry.build_error(f"{self.label} takes `name: name` lines, each left-hand name once")
            mapping[entry.key] = entry.read_text()
        return mapping

    def read_mapping(self, section_name: str, keys: "KeyReaders") -> dict[str, Any]:
        return read_keys(self.read_entries(), section_name, keys)


KeyReaders = Mapping[str, tuple[str, Callable[[Node], Any]]]
"""Maps a lower-case ABL key to its argument name and the function that reads its value."""


def read_keys(entries: list[Node], section_name: str, keys: KeyReaders) -> dict[str, Any]:
    """Convert `entries` to keyword arguments. Raise `ProjectError` for an unknown or duplicate key."""
    arguments: dict[str, Any] = {}
    for entry in entries:
        if not entry.key:
            raise entry.build_error(f"expected `KEY: value` in {section_name}, found {entry.label}")
        if entry.key.lower() not in keys:
            raise entry.build_unsupported_error(
                f"{entry.key} in {section_name}", format_suggestion(entry.key, map(str.upper, keys))
            )
        argument, read = keys[entry.key.lower()]
        if argument in arguments:
            raise entry.build_error(f"{entry.key} is given twice in {section_name}; keep one")
        arguments[argument] = read(entry)
    return arguments


def defer_parsing(node: Node) -> Node:
    """Return `node` unchanged, for a key whose value is parsed later."""
    return node
