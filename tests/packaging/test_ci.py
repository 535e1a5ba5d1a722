import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SUITE = """
import os, pytest

def test_api_key_is_removed():
    assert "OPENAI_API_KEY" not in os.environ

def test_needs_a_program():
    pytest.skip("not installed")
"""


@pytest.mark.parametrize(("ci", "expected_exit_code"), [("", 0), ("true", 1)])
def test_skip_fails_only_in_ci(tmp_path, ci, expected_exit_code):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_suite.py").write_text(SUITE)
    environment = {"CI": ci, "OPENAI_API_KEY": "real", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", f"--basetemp={tmp_path / 'temporary'}"]
    result = subprocess.run(
        command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
    )
    assert "1 passed, 1 skipped" in result.stdout
    assert result.returncode == expected_exit_code
