"""A Jinja environment that bounds the work of one render, since rendering runs on the event loop."""

from collections.abc import Callable, Iterable, Sized
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from itertools import islice
from typing import Any

from jinja2 import Template, nodes, pass_context
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from hookflash.graph.errors import AuthorError

MAX_STEPS = 10_000
"""Loop iterations and macro calls in one render."""
MAX_LENGTH = 1_000_000
"""Characters of the output, and characters or items of any computed value."""
MAX_INTEGER_BITS = 4096
MAX_WIDTH = 1_000
"""The largest integer argument of `_PADDING_FUNCTIONS`."""

_PADDING_FUNCTIONS = frozenset(
    {"batch", "center", "expandtabs", "indent", "ljust", "rjust", "round", "slice", "zfill"}
)
_COUNT_FILTER = "_count_iterations"
_SIZE_FILTER = "_check_size"


class TemplateLimitError(AuthorError):
    """A render exceeded one of this module's limits."""


@dataclass
class _RenderBudget:
    remaining_steps: int = MAX_STEPS

    def consume_steps(self, step_count: int) -> None:
        self.remaining_steps -= step_count
        if self.remaining_steps < 0:
            raise TemplateLimitError(f"it exceeds the limit of {MAX_STEPS:,} loop iterations and macro calls")


_budget: ContextVar[_RenderBudget] = ContextVar("hookflash_render_budget")


def _check_length(length: int) -> None:
    if length > MAX_LENGTH:
        raise TemplateLimitError(f"it exceeds the limit of {MAX_LENGTH:,} characters or items")


def _check_bit_count(bit_count: int) -> None:
    if bit_count > MAX_INTEGER_BITS:
        raise TemplateLimitError(f"it exceeds the limit of {MAX_INTEGER_BITS:,} bits for an integer")


def _check_size(value: Any) -> Any:
    if isinstance(value, int):
        _check_bit_count(value.bit_length())
    elif isinstance(value, str | list | tuple):
        _check_length(len(value))
    return value


def _check_arguments(function_name: str, arguments: Iterable[Any]) -> None:
    if function_name in _PADDING_FUNCTIONS and any(
        isinstance(argument, int) and abs(argument) > MAX_WIDTH for argument in arguments
    ):
        raise TemplateLimitError(f"it exceeds the limit of {MAX_WIDTH:,} for an argument of {function_name}")


def _check_operands(operator: str, left: Any, right: Any) -> None:
    """Reject an operation whose result would be too large to compute."""
    if operator == "**" and isinstance(left, int) and isinstance(right, int) and left and right > 0:
        _check_bit_count((left.bit_length() - 1) * right)
    elif operator == "*":
        for sequence, count in ((left, right), (right, left)):
            if isinstance(sequence, Sized) and isinstance(count, int):
                _check_length(len(sequence) * count)


@pass_context  # so that it is not evaluated at compile time
def _count_iterations(_context: Context, iterable: Iterable[Any]) -> list[Any]:
    items = list(islice(iterable, MAX_STEPS + 1))
    _budget.get().consume_steps(len(items))
    return items


def _limit_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    value_index = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def call_filter(*arguments: Any, **options: Any) -> Any:
        _check_arguments(name, [*arguments[value_index + 1 :], *options.values()])
        return _check_size(function(*arguments, **options))

    return call_filter


class _LimitInserter(NodeTransformer):
    """Adds checks to the constructs for which the sandbox has no hook."""

    def visit_For(self, node: nodes.For) -> nodes.Node:
        self.generic_visit(node)
        node.iter = nodes.Filter(node.iter, _COUNT_FILTER, [], [], None, None)
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        return nodes.Filter(self.generic_visit(node), _SIZE_FILTER, [], [], None, None)


class _LimitedTemplate(Template):
    def render(self, *arguments: Any, **variables: Any) -> str:
        token = _budget.set(_RenderBudget())
        try:
            return super().render(*arguments, **variables)
        finally:
            _budget.reset(token)


def _join_output(fragments: Iterable[str]) -> str:
    collected, length = [], 0
    for fragment in fragments:
        length += len(fragment)
        _check_length(length)
        collected.append(fragment)
    return "".join(collected)


class LimitedEnvironment(ImmutableSandboxedEnvironment):
    """Rendering a template from `compile_tree` raises `TemplateLimitError` at a limit."""

    intercepted_binops = frozenset({"+", "*", "**"})
    template_class = _LimitedTemplate
    concat = staticmethod(_join_output)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.filters = {name: _limit_filter(name, function) for name, function in self.filters.items()}
        self.filters |= {_COUNT_FILTER: _count_iterations, _SIZE_FILTER: _check_size}

    def compile_tree(self, tree: nodes.Template) -> Template:
        """Compile `tree`, which is modified."""
        return self.from_string(_LimitInserter().visit(tree).set_environment(self))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        _check_operands(operator, left, right)
        return _check_size(super().call_binop(context, operator, left, right))

    def call(self, context: Context, function: Any, /, *arguments: Any, **options: Any) -> Any:
        if isinstance(function, Macro):
            _budget.get().consume_steps(1)
        elif isinstance(function, LoopContext) and arguments:  # a recursive loop
            arguments = (_count_iterations(context, arguments[0]), *arguments[1:])
        _check_arguments(getattr(function, "__name__", ""), [*arguments, *options.values()])
        return _check_size(super().call(context, function, *arguments, **options))
