"""The WHEN condition language, compiled to closures without `eval`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from hookflash.graph.comparisons import COMPARISONS, compile_pattern, is_set
from hookflash.graph.errors import AuthorError
from hookflash.graph.paths import get_path_value

_MAX_CONDITION_CHARS = 2000
_MAX_NESTING_DEPTH = 32
_INTENT_PATH = "intent.category"

Evaluator = Callable[[Mapping[str, Any]], Any]

_GRAMMAR = r"""
?start: either
?either: both (_OR both)*
?both: comparison (_AND comparison)*
?comparison: unary | unary operator unary
operator: SIGN | WORD | IN | NOT IN
?unary: atom
    | (NOT | BANG) unary -> negation
    | atom _IS _SET -> is_set
    | atom _IS NOT _SET -> is_not_set
?atom: PATH | STRING | NUMBER | CONSTANT | "(" either ")" | "[" (atom ("," atom)*)? "]" -> items

_OR.2: /or\b|\|\|/i
_AND.2: /and\b|&&/i
NOT.2: /not\b/i
BANG: /!(?!=)/
IN.2: /in\b/i
_IS.2: /is\b/i
_SET.2: /set\b/i
WORD.2: /(contains|matches|startswith|endswith)\b/i
CONSTANT.2: /(true|false|null)\b/i
SIGN: /[=!<>]=|[<>]/
PATH: /[^\W\d]\w*(\.\w+|\[\d+\])*/
STRING: /"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/
NUMBER: /-?\d+(\.\d+)?/
%ignore /\s+/
"""
_CONSTANTS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Condition:
    evaluate: Evaluator
    paths: frozenset[str]
    """The variable paths that the condition reads, as written."""
    intents: frozenset[str]
    """The names that `intent.category` is compared with."""
    guidance: str | None = None
    """The unquoted text, if the whole condition is a quoted natural-language sentence."""

    def is_satisfied(self, scope: Mapping[str, Any]) -> bool:
        return self.guidance is None and bool(self.evaluate(scope))


@lru_cache(maxsize=16_384)
def parse_condition(text: str) -> Condition:
    if len(text) > _MAX_CONDITION_CHARS:
        raise AuthorError(f"a condition has {len(text)} characters; the limit is {_MAX_CONDITION_CHARS}")
    compiler = _Compiler()
    try:
        tree = _get_parser().parse(text)
        guidance = _unquote_string(tree) if _is_string(tree) else None
        evaluate = compiler.compile_boolean(tree, 0) if guidance is None else compiler.compile_value(tree, 0)
    except UnexpectedInput as error:
        raise AuthorError(
            f"cannot read the condition `{text}`: {_describe_syntax_error(text, error)}"
        ) from None
    except AuthorError as error:
        raise AuthorError(f"cannot read the condition `{text}`: {error}") from None
    return Condition(evaluate, frozenset(compiler.paths), frozenset(compiler.intents), guidance)


@cache
def _get_parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def _describe_syntax_error(text: str, error: UnexpectedInput) -> str:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        return "it ends too early"
    rest = text[error.pos_in_stream :]
    if rest.startswith("="):
        return "write == to compare"
    if rest.startswith("("):
        return "hookflash does not run function calls; compute the value in a tool"
    if rest[0] in "+-*/":
        return "hookflash does not run arithmetic; compute the value in a tool"
    return f"unexpected `{rest[:20]}`; expected an operator such as ==, IN, IS SET, AND or OR"


def _is_string(node: object) -> bool:
    return isinstance(node, Token) and node.type == "STRING"


def _unquote_string(token: Any) -> str:
    """Strip the quotes and unescape only the quote character, so that regex backslashes are preserved."""
    return str(token[1:-1].replace("\\" + token[0], token[0]))


class _Compiler:
    """Compiles a parse tree to closures, and records the paths and intents that it references."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.intents: set[str] = set()

    def compile_boolean(self, node: Any, depth: int) -> Evaluator:
        if _is_string(node):
            raise AuthorError("a quoted sentence must be the whole condition, not a part of one")
        return self.compile_value(node, depth)

    def compile_value(self, node: Any, depth: int) -> Evaluator:
        if depth > _MAX_NESTING_DEPTH:
            raise AuthorError(f"it nests more than {_MAX_NESTING_DEPTH} deep")
        if isinstance(node, Token):
            return self._compile_token(node)
        depth += 1
        match node.data:
            case "either" | "both":
                combine = any if node.data == "either" else all
                parts = [self.compile_boolean(child, depth) for child in node.children]
                return lambda scope: combine(part(scope) for part in parts)
            case "negation":
                negated = self.compile_boolean(node.children[1], depth)
                return lambda scope: not negated(scope)
            case "is_set" | "is_not_set":
                operand, expected = self.compile_value(node.children[0], depth), node.data == "is_set"
                return lambda scope: is_set(operand(scope)) == expected
            case "items":
                items = [self.compile_value(child, depth) for child in node.children]
                return lambda scope: [item(scope) for item in items]
            case _:
                return self._compile_comparison(node, depth)

    def _compile_token(self, token: Token) -> Evaluator:
        text = str(token)
        if token.type == "PATH":
            self.paths.add(text)
            return lambda scope: get_path_value(scope, text)
        constant: object
        if token.type == "STRING":
            constant = _unquote_string(text)
        else:
            constant = Decimal(text) if token.type == "NUMBER" else _CONSTANTS[text.lower()]
        return lambda scope: constant

    def _compile_comparison(self, node: Tree[Any], depth: int) -> Evaluator:
        left, operator, right = node.children
        name = " ".join(map(str, operator.children)).lower()
        if name == "matches":
            if not _is_string(right):
                raise AuthorError("`matches` takes a quoted pattern")
            compile_pattern(_unquote_string(right))
        if name in ("==", "!=", "in", "not in"):
            self._record_intents(left, right)
            self._record_intents(right, left)
        compare, evaluate_left, evaluate_right = (
            COMPARISONS[name],
            self.compile_value(left, depth),
            self.compile_value(right, depth),
        )
        return lambda scope: compare(evaluate_left(scope), evaluate_right(scope))

    def _record_intents(self, operand: Any, other: Any) -> None:
        if isinstance(operand, Token) and operand == _INTENT_PATH:
            names = other.children if isinstance(other, Tree) else [other]
            self.intents.update(_unquote_string(name) for name in names if _is_string(name))
