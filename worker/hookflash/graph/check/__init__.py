"""Static checks of an agent graph.

An error is a definite defect. A warning is a possible defect that depends on user code or on an LLM.
"""

from hookflash.graph.check import contracts, expressions, locale, names, structure
from hookflash.graph.check.diagnostic import Diagnostic
from hookflash.graph.check.scopes import ScopeIndex
from hookflash.graph.graph import Graph

__all__ = ["Diagnostic", "check"]


def check(graph: Graph) -> list[Diagnostic]:
    scopes = ScopeIndex(graph)
    diagnostics = dict.fromkeys(
        [
            *names.iter_diagnostics(graph, scopes),
            *locale.iter_diagnostics(graph.app),
            *structure.iter_diagnostics(graph),
            *expressions.iter_diagnostics(graph, scopes),
            *contracts.iter_diagnostics(graph, scopes),
        ]
    )
    return sorted(diagnostics, key=lambda diagnostic: (diagnostic.file, diagnostic.line))
