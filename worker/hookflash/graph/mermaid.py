"""Renders the routes of a graph as a Mermaid flowchart."""

import re

from hookflash.graph.graph import Graph
from hookflash.graph.routes import get_agent_node, iter_routes

_SHAPES = {"agent": '["{}"]', "queue": '[("{} queue")]', "start": '(["{}"])', "any": '{{{{"{}"}}}}'}
_ARROWS = {"delegate": "-.->", "escalate": "==>"}


def render_mermaid(graph: Graph) -> str:
    routes = dict.fromkeys(iter_routes(graph))
    endpoints = (node for route in routes for node in (route.origin, route.target))
    nodes = dict.fromkeys([*map(get_agent_node, graph.agents), *endpoints])
    # Generate IDs, because a name such as `end` is a Mermaid keyword.
    node_ids = {node: f"n{index}" for index, node in enumerate(nodes)}
    lines = [node_ids[node] + _SHAPES[node.kind].format(_escape_label(node.name)) for node in nodes]
    for route in routes:
        arrow = _ARROWS.get(route.kind, "<-->" if route.returns else "-->")
        label = f'|"{_escape_label(route.label)}"|' if route.label else ""
        lines.append(f"{node_ids[route.origin]} {arrow}{label} {node_ids[route.target]}")
    return "\n    ".join(["flowchart LR", *lines])


def _escape_label(text: str) -> str:
    return re.sub(r'["#&<>`|]', lambda match: f"#{ord(match[0])};", " ".join(text.split()))
