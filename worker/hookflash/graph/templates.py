"""Sandboxed Jinja2 rendering. Substituted values are never evaluated as templates."""

import datetime
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jinja2 import ChainableUndefined, Template, TemplateSyntaxError, meta

from hookflash.graph.errors import AuthorError
from hookflash.graph.template_limits import LimitedEnvironment, TemplateLimitError


class _Environment(LimitedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # As in conditions, `order.items` resolves to the mapping's key before its method.
        if isinstance(obj, Mapping) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def format_time(time: datetime.time) -> str:
    minutes = f":{time.minute:02}" if time.minute else ""
    return f"{time.hour % 12 or 12}{minutes} {'AM' if time.hour < 12 else 'PM'}"


def format_value(value: Any) -> Any:
    if type(value) is datetime.date:  # a TTS may read 2027-03-01 as a subtraction
        return f"{value:%B} {value.day}, {value.year}"
    if isinstance(value, datetime.time):
        return format_time(value)
    return "" if value is None else value


environment = _Environment(
    undefined=ChainableUndefined,
    finalize=format_value,
    keep_trailing_newline=True,
)
environment.globals.clear()  # so that a field may be named `range` or `namespace`


def is_static_template(template: str) -> bool:
    """Whether `template` has no Jinja syntax, so that its audio can be cached."""
    return "{{" not in template and "{%" not in template and "{#" not in template


def render_template(template: str, scope: Mapping[str, Any]) -> str:
    if is_static_template(template):
        return template
    compiled, values = _compile_template(template)[0], get_template_values(template, scope)
    try:
        return compiled.render(values)
    except Exception as error:  # a filter or an operator can raise anything
        raise AuthorError(f"cannot render the template `{template[:80]}`: {error}") from error


def get_template_values(template: str, scope: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value for name in get_template_variables(template) if (value := scope.get(name)) is not None
    }


def get_template_variables(template: str) -> frozenset[str]:
    """Return the top-level names that `template` reads. Raise `AuthorError` if it is invalid."""
    return frozenset() if is_static_template(template) else _compile_template(template)[1]


@lru_cache(maxsize=16_384)
def _compile_template(template: str) -> tuple[Template, frozenset[str]]:
    try:
        tree = environment.parse(template)
        compiled = environment.compile_tree(tree)
        _check_limits(compiled)
        return compiled, frozenset(meta.find_undeclared_variables(tree))
    except TemplateLimitError as error:
        raise AuthorError(f"cannot render the template `{template[:80]}`: {error}") from None
    except TemplateSyntaxError as error:
        raise AuthorError(f"cannot read the template `{template[:80]}`: {error.message}") from None
    except (RecursionError, SyntaxError):
        raise AuthorError(f"the template `{template[:80]}` nests too deep") from None


def _check_limits(compiled: Template) -> None:
    """Render without variables, so that `hookflash check` reports a limit that is always exceeded."""
    try:
        compiled.render()
    except TemplateLimitError:
        raise
    except Exception:  # the template needs its variables
        return
