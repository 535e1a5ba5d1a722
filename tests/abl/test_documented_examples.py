import re
from pathlib import Path

import pytest

from hookflash.project.loading import check_project
from tests.support.abl_projects import HIRE_TOOLS, write_files

ABL_DOCS_PATH = Path(__file__).parents[2] / "docs/abl.md"


@pytest.mark.parametrize(
    "example", re.findall(r"```abl\n(.*?)```", ABL_DOCS_PATH.read_text(), re.S), ids=lambda text: text[:16]
)
def test_documented_examples_pass_check(tmp_path, example):
    write_files(tmp_path, {"agents/a.agent.abl": example, "tools/prices.py": HIRE_TOOLS})
    assert check_project(tmp_path) == []
