"""Polling for a condition, with a timeout error that shows the expected and the actual value."""

import ast
import asyncio
import inspect
import linecache

DEFAULT_TIMEOUT_SECONDS = 60
POLL_INTERVAL_SECONDS = 0.02
MAX_VALUE_CHARACTERS = 500


async def wait_until(condition, timeout=DEFAULT_TIMEOUT_SECONDS):
    """Call `condition` (sync or async) until its result is truthy, and return that result.

    Raises `TimeoutError` after `timeout` seconds. If `condition` is a lambda, the message has its
    expression and the values of its operands.
    """
    result = None
    try:
        async with asyncio.timeout(timeout) as deadline:
            while True:
                returned = condition()
                result = await returned if inspect.isawaitable(returned) else returned
                if result:
                    return result
                await asyncio.sleep(POLL_INTERVAL_SECONDS)
    except TimeoutError:
        if not deadline.expired():
            raise
    raise TimeoutError(f"condition not met after {timeout} s\n{_describe_failure(condition, result)}")


def _describe_failure(condition, result):
    expression = _find_lambda_body(condition)
    if expression is None:
        name = getattr(condition, "__qualname__", repr(condition))
        return f"expected: {name}() is truthy\nactual: {_format_value(result)}"
    lines = [f"expected: {ast.unparse(expression)}", f"actual: {_format_value(result)}"]
    namespace = _get_namespace(condition)
    for source in map(ast.unparse, _iter_operands(expression)):
        try:
            value = eval(source, namespace)
        except Exception as error:  # an operand that `and` or `or` had skipped
            value = error
        if inspect.iscoroutine(value):
            value.close()
        else:
            lines.append(f"  {source} = {_format_value(value)}")
    return "\n".join(lines)


def _find_lambda_body(function):
    """Return the syntax tree of a lambda's expression, or None if `function` is not a lambda."""
    if getattr(function, "__name__", None) != "<lambda>":
        return None
    code = function.__code__
    module = ast.parse("".join(linecache.getlines(code.co_filename)))
    positions = {(line, column) for line, _, column, _ in code.co_positions()}
    for node in ast.walk(module):
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno:
            expressions = (child for child in ast.walk(node.body) if isinstance(child, ast.expr))
            if any((child.lineno, child.col_offset) in positions for child in expressions):
                return node.body
    return None


def _get_namespace(function):
    """Return the globals, closure variables and default arguments of `function`."""
    parameters = inspect.signature(function).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    return function.__globals__ | inspect.getclosurevars(function).nonlocals | defaults


def _iter_operands(node):
    """Yield the non-literal operands of comparisons and Boolean operators, and what `any` or `all` scan."""
    match node:
        case ast.BoolOp(values=operands):
            pass
        case ast.Compare():
            operands = [node.left, *node.comparators]
        case ast.UnaryOp(op=ast.Not()):
            operands = [node.operand]
        case ast.Call(func=ast.Name(id="any" | "all"), args=[ast.GeneratorExp() as generator]):
            operands = [generator.generators[0].iter]
        case ast.Constant():
            operands = []
        case _:
            yield node
            return
    for operand in operands:
        yield from _iter_operands(operand)


def _format_value(value):
    text = repr(value)
    return text if len(text) <= MAX_VALUE_CHARACTERS else f"{text[:MAX_VALUE_CHARACTERS]}..."
