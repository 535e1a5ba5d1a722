from pathlib import Path

from typer.testing import CliRunner

from hookflash.cli.main import app
from hookflash.graph.check import check
from hookflash.project.loading import load_project

CLINIC_DIRECTORY = Path(__file__).parents[2] / "examples" / "clinic"


def test_check_reports_no_diagnostics():
    assert check(load_project(CLINIC_DIRECTORY)) == []


def test_scenarios_pass():
    result = CliRunner().invoke(app, ["test", str(CLINIC_DIRECTORY)])
    assert result.exit_code == 0, result.output
