"""Finds the parts of a rendered template that derive from given variables, including through filters."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jinja2 import Template, nodes
from jinja2.visitor import NodeTransformer

from hookflash.graph.templates import environment, format_value, get_template_values

_RECORDER_NAME = "_note"
_LOOP_OUTPUT_NAME = "_loop_text"


def trace_variable_output(names: frozenset[str], template: str, scope: Mapping[str, Any]) -> list[str]:
    """Return the output fragments that derive from `names`. `template` must already render with `scope`."""
    if not any(name in template for name in names):
        return []
    fragments: list[str] = []

    def record_value(value: Any) -> Any:
        fragments.append(str(format_value(value)).strip())
        return value

    _compile_traced_template(template, names).render(
        get_template_values(template, scope) | {_RECORDER_NAME: record_value}
    )
    return fragments


@lru_cache(maxsize=1024)
def _compile_traced_template(template: str, names: frozenset[str]) -> Template:
    tree = _Tracer(names).visit(environment.parse(template))
    return environment.compile_tree(tree)


class _Tracer(NodeTransformer):
    def __init__(self, names: frozenset[str]) -> None:
        self._names = set(names)

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        node.nodes = [
            _wrap_in_recorder(item) if self._exposes_variable(item) else item for item in node.nodes
        ]
        return node

    def visit_Assign(self, node: nodes.Assign) -> nodes.Node:
        if self._exposes_variable(node.node):
            self._names.update(name.name for name in node.find_all(nodes.Name) if name.ctx == "store")
        return node

    def visit_For(self, node: nodes.For) -> nodes.Node | list[nodes.Node]:
        if not self._exposes_variable(node.iter):
            return self.generic_visit(node)
        assignment = nodes.AssignBlock(nodes.Name(_LOOP_OUTPUT_NAME, "store"), None, [node])
        return [assignment, nodes.Output([_wrap_in_recorder(nodes.Name(_LOOP_OUTPUT_NAME, "load"))])]

    def _exposes_variable(self, node: nodes.Node) -> bool:
        """Whether the output of `node` derives from a traced variable. Comparisons and tests do not."""
        match node:
            case nodes.Name(name=name) | nodes.Getattr(attr=name) if name in self._names:
                return True
            case nodes.Getitem(arg=nodes.Const(value=str(name))) if name in self._names:
                return True
            case nodes.Compare() | nodes.Test():
                return False
        return any(map(self._exposes_variable, node.iter_child_nodes(exclude=("test",))))


def _wrap_in_recorder(expression: nodes.Expr) -> nodes.Expr:
    return nodes.Call(nodes.Name(_RECORDER_NAME, "load"), [expression], [], None, None)
