"""Loads a directory's `.env` file, and rejects lines and names that would otherwise be ignored.

No error message quotes a value, or a line that could not be parsed: either may contain a secret.
"""

import io
import os
import re
from pathlib import Path

from dotenv import load_dotenv
from dotenv.parser import Binding, parse_stream

from hookflash.graph.errors import AuthorError
from hookflash.project.setting_names import (
    PREFIX,
    SETTING_NAMES,
    find_nearest_setting,
    has_misspelled_prefix,
    is_unknown_setting,
)

_NAME_PATTERN = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
_SETTING_PATTERN = re.compile(rf"{PREFIX}\w+", re.IGNORECASE)
_ASSIGNMENT_PATTERN = re.compile(rf"{PREFIX}\w+\s*=")
_TYPOGRAPHIC_QUOTES = tuple("\u2018\u2019\u201c\u201d\u201e\u00ab")


def load_env(directory: Path) -> None:
    """Load `directory`/.env. Variables that are already set keep their values.

    Raise `AuthorError` for an invalid line, or an unknown `HOOKFLASH_*` name there or in the environment.
    """
    path = directory / ".env"
    bindings = list(parse_stream(io.StringIO(_read_file(path))))
    errors = [
        f"{path}:{_get_line_number(binding)}: {error}"
        for binding in bindings
        if (error := _find_binding_error(binding))
    ]
    errors += [
        f"in the environment, {_describe_unknown_name(name)}"
        for name, value in os.environ.items()
        if is_unknown_setting(name, value)
    ]
    if errors:
        raise AuthorError("\n".join(errors))
    load_dotenv(stream=io.StringIO("".join(map(_normalize_name, bindings))))


def _read_file(path: Path) -> str:
    if not path.exists() or path.is_dir():  # a virtual environment is often named .env
        return ""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise AuthorError(f"{path} is not UTF-8 at line {line_number}; save it as UTF-8") from None
    except OSError as error:
        raise AuthorError(f"cannot read {path}: {error.strerror}") from None


def _get_line_number(binding: Binding) -> int:
    """The parser includes the preceding blank lines in a binding."""
    text = binding.original.string
    return binding.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))


def _find_binding_error(binding: Binding) -> str | None:
    name, value = binding.key, binding.value
    if name is None and not binding.error:
        return None  # a comment
    if name is None or value is None or not _NAME_PATTERN.fullmatch(name):
        return _describe_syntax_error(binding.original.string)
    if is_unknown_setting(name, value) or has_misspelled_prefix(name):
        return _describe_unknown_name(name)
    return _find_value_error(name, value)


def _find_value_error(name: str, value: str) -> str | None:
    if _ASSIGNMENT_PATTERN.search(value):
        return (
            f"the value of {name} contains another setting; close its quotes, and write one setting per line"
        )
    if value.startswith(_TYPOGRAPHIC_QUOTES):
        return f"the value of {name} is in typographic quotes; use straight quotes or none"
    if "\0" in value or (name.upper() in SETTING_NAMES and not value.isprintable()):
        return (
            f"the value of {name} contains a control or invisible character; "
            "retype it, and use single quotes around a backslash"
        )
    try:
        os.fsencode(value)
    except UnicodeEncodeError:
        return f"the locale's encoding cannot represent the value of {name}; set PYTHONUTF8=1"
    return None


def _describe_syntax_error(line: str) -> str:
    if "\0" in line:
        return "this line contains NUL characters; save the file as UTF-8"
    match = _SETTING_PATTERN.search(line)
    name = find_nearest_setting(match[0]) if match else "NAME"
    return f"cannot parse this line; write it as {name}=value with any quotes closed, or start it with #"


def _describe_unknown_name(name: str) -> str:
    return f"{name} is not a setting; the nearest is {find_nearest_setting(name)}"


def _normalize_name(binding: Binding) -> str:
    """Return the text of `binding` with a setting's name in upper case, as `os.getenv` needs it."""
    text, name = binding.original.string, binding.key
    return text.replace(name, name.upper(), 1) if name and name.upper() in SETTING_NAMES else text
