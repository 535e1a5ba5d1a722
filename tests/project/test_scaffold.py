"""The project that `hookflash init` creates."""

import runpy

from hookflash.project.scaffold import create_project


def test_new_project_passes_its_own_tests(tmp_path):
    create_project(tmp_path)
    module = runpy.run_path(str(tmp_path / "tests/test_calls.py"))
    tests = [test for name, test in module.items() if name.startswith("test_")]
    assert tests
    for test in tests:
        test()
