"""`hookflash check`, `hookflash graph` and `hookflash init`."""

import json

from typer.testing import CliRunner

from hookflash.cli.main import app
from hookflash.project.loading import check_project
from tests.support.abl_projects import LIBRARY, PARCEL, write_files


def invoke_cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_check_prints_json_for_every_unreadable_file(tmp_path, monkeypatch):
    files = {"agents/a.agent.abl": "AGENT: A\nFLOW:", "agents/b.agent.abl": "?", "agents/c.py": "print('hi')"}
    monkeypatch.chdir(write_files(tmp_path, files))
    result = invoke_cli("check", "--json")
    first, second = json.loads(result.stdout)
    assert result.exit_code == 1
    assert first.pop("message").startswith("hookflash does not run FLOW")
    assert first == {"code": "ABL_UNSUPPORTED", "severity": "error", "file": "agents/a.agent.abl", "line": 2}
    assert second["file"] == "agents/b.agent.abl"
    assert json.loads(invoke_cli("check", "nowhere", "--json").stdout)[0]["code"] == "NO_PROJECT"


def test_warnings_do_not_fail_check_and_graph_needs_no_entry(tmp_path):
    write_files(tmp_path, {"agents/a.agent.abl": LIBRARY, "agents/b.agent.abl": PARCEL})
    result = invoke_cli("check", tmp_path)
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "0 errors, 2 warnings")
    assert 'n0 -->|"renewal AND card_number IS SET"| n1' in invoke_cli("graph", tmp_path).stdout


def test_init_creates_valid_project_and_overwrites_nothing(tmp_path):
    output_directory = tmp_path / "new"
    assert invoke_cli("init", output_directory).exit_code == 0
    assert check_project(output_directory) == []
    assert list((output_directory / "scenarios").iterdir())

    (output_directory / "agents/billing.py").write_text("mine")
    assert "already has agents" in str(invoke_cli("init", output_directory).exception)
    assert (output_directory / "agents/billing.py").read_text() == "mine"
