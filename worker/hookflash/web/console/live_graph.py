"""Serializes a project's routes as nodes and edges for the console's graph."""

from typing import Any

from hookflash.graph.graph import Graph
from hookflash.graph.routes import Route, RouteNode, get_agent_node, iter_routes


def serialize_route_graph(graph: Graph) -> dict[str, Any]:
    routes = [route for route in dict.fromkeys(iter_routes(graph)) if route.kind != "entry"]
    route_nodes = [
        *map(get_agent_node, graph.agents),
        *(RouteNode("queue", queue.name) for queue in graph.app.queues),
        *(route_node for route in routes for route_node in (route.origin, route.target)),
    ]
    nodes = [_serialize_node(graph, route_node) for route_node in dict.fromkeys(route_nodes)]
    return {"entry": graph.entry.name, "nodes": nodes, "edges": list(map(_serialize_edge, routes))}


def _get_node_id(route_node: RouteNode) -> str:
    return {"queue": f"queue:{route_node.name}", "any": "*"}.get(route_node.kind, route_node.name)


def _serialize_node(graph: Graph, route_node: RouteNode) -> dict[str, Any]:
    agent = graph.agents.get(route_node.name) if route_node.kind == "agent" else None
    description = agent.description if agent else ""
    return {
        "id": _get_node_id(route_node),
        "kind": route_node.kind,
        "label": route_node.name,
        "description": description,
    }


def _serialize_edge(route: Route) -> dict[str, Any]:
    endpoints = {"from": _get_node_id(route.origin), "to": _get_node_id(route.target)}
    return {**endpoints, "kind": route.kind, "label": route.label, "returns": route.returns}
