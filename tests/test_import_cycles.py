"""The import graph includes `TYPE_CHECKING` imports and imports inside functions."""

import grimp

MAX_CYCLE_LENGTH = 2


def test_no_import_cycle_is_longer_than_two_modules():
    graph = grimp.build_graph("hookflash", cache_dir=None)
    dependencies = {module: graph.find_upstream_modules(module) for module in graph.modules}
    cycles = {
        frozenset({module} | {other for other in upstream if module in dependencies[other]})
        for module, upstream in dependencies.items()
    }
    assert len(cycles) > 100
    assert [sorted(cycle) for cycle in cycles if len(cycle) > MAX_CYCLE_LENGTH] == []
