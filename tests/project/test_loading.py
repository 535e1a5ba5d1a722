import os
import sys

import pytest

from hookflash import AuthorError, History
from hookflash.project.loading import check_project, load_project
from tests.support.abl_projects import HIRE, HIRE_TOOLS, LIBRARY, PARCEL, write_files


def build_agent_source(name, imports="", arguments=""):
    return f"from hookflash import *\n{imports}\n{name} = Agent({name!r}, {arguments})\n".replace(
        "*", "Agent, App"
    )


@pytest.mark.parametrize(
    ("statement", "expression"),
    [
        ("from agents.billing import billing", "billing"),
        ("from agents import billing as module", "module.billing"),
        ("import agents.billing", "agents.billing.billing"),
        ("import agents.billing as module", "module.billing"),
        ("from .billing import billing", "billing"),
        ("from tools.late import find", "find()"),
        ("from shared import billing", "billing"),
    ],
)
def test_modules_import_each_other_and_load_once(tmp_path, statement, expression):
    files = {
        "agents/billing.py": build_agent_source("billing"),
        "agents/desk.py": build_agent_source("desk", statement, f"transfers=[{expression}]"),
        "tools/late.py": "def find():\n    from agents.billing import billing\n    return billing",
        "shared.py": "from agents.billing import billing",
    }
    graph = load_project(write_files(tmp_path, files))
    assert graph.entry.transfers == (graph.agents["billing"],)


def test_installed_agents_package_is_not_shadowed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write_files(tmp_path / "site", {"agents/__init__.py": "Runner = 'the SDK'"}))
    monkeypatch.setitem(sys.modules, "agents", None)  # makes monkeypatch restore the entry
    del sys.modules["agents"]
    files = {
        "agents/billing.py": build_agent_source("billing"),
        "agents/desk.py": build_agent_source(
            "desk",
            "from agents import Runner\nfrom agents.billing import billing",
            "Runner, transfers=[billing]",
        ),
    }
    assert load_project(write_files(tmp_path / "project", files)).entry.instructions == "the SDK"
    assert sys.modules["agents"].Runner == "the SDK"


def test_projects_with_same_module_names_are_isolated(tmp_path):
    desk = build_agent_source("desk", "from tools.words import HELLO", "HELLO")
    roots = [
        write_files(tmp_path / word, {"agents/desk.py": desk, "tools/words.py": f"HELLO = {word!r}"})
        for word in "ab"
    ]
    assert [load_project(root).entry.instructions for root in roots] == ["a", "b"]


def test_single_file_projects_load(tmp_path):
    write_files(tmp_path, {"one.py": build_agent_source("solo"), "two.agent.abl": PARCEL})
    assert load_project(tmp_path / "one.py").entry.name == "solo"
    assert load_project(tmp_path / "two.agent.abl").entry.name == "Redelivery"


def test_entry_agent_precedence(tmp_path):
    write_files(tmp_path, {"agents/a.agent.abl": LIBRARY, "agents/deeper/b.agent.abl": PARCEL})
    with pytest.raises(AuthorError, match="one of: Library_Desk, Redelivery"):
        load_project(tmp_path)
    write_files(tmp_path, {"agents/start.py": "entry = 'Rooms'"})
    assert load_project(tmp_path).entry.name == "Rooms"
    write_files(
        tmp_path, {"agents/app.py": "from hookflash import App\napp = App('Renewals', history='none')"}
    )
    graph = load_project(tmp_path)
    assert (graph.entry.name, History.of(graph.app.history)) == ("Renewals", History.NONE)
    assert load_project(tmp_path, "Redelivery").entry.name == "Redelivery"
    with pytest.raises(AuthorError, match="no agent is named 'Nobody'"):
        load_project(tmp_path, "Nobody")


def test_dotenv_is_loaded_first_and_environment_takes_precedence(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"SECOND": "set"})
    desk = build_agent_source("desk", "import os", "os.environ['FIRST'] + os.environ['SECOND']")
    write_files(tmp_path, {"agents/desk.py": desk, ".env": "FIRST=file\nSECOND=file"})
    assert load_project(tmp_path).entry.instructions == "fileset"


@pytest.mark.parametrize(
    ("source", "expected_code", "cause"),
    [
        ("x = 1\ndef (", "PYTHON_SYNTAX", "syntax"),
        ("import json\njson.loads('')", "LOAD_FAILED", "JSONDecodeError"),
        ("x = 1\nfrom tools.gone import y", "LOAD_FAILED", "No module named 'tools.gone'"),
        ("from hookflash import Gather\nGather('a', type='colour')", "LOAD_FAILED", "unknown type"),
        ("import sys\nsys.exit(3)", "LOAD_FAILED", "SystemExit"),
    ],
)
def test_error_in_user_code_is_reported_once_with_line_number(tmp_path, source, expected_code, cause):
    write_files(tmp_path, {"agents/desk.py": "import tools.broken", "tools/broken.py": source})
    [diagnostic] = check_project(tmp_path)
    assert (diagnostic.code, diagnostic.file, diagnostic.line) == (
        expected_code,
        str(tmp_path / "tools/broken.py"),
        2,
    )
    assert cause in diagnostic.message


def test_abl_tools_bind_to_python_by_name(tmp_path):
    tools = 'TOOLS:\n  quote(length: number) -> {total: number}\n    description: "In pounds."\n  end_call\n'
    write_files(tmp_path, {"agents/hire.agent.abl": HIRE + tools, "tools/prices.py": HIRE_TOOLS})
    pricing = load_project(tmp_path).agents["Pricing"]
    assert [tool.id for tool in pricing.tools] == ["quote", "end_call"]
    assert pricing.complete[0].call is pricing.tools[0]
    assert "quote: In pounds." in pricing.instructions

    write_files(tmp_path, {"agents/hire.agent.abl": HIRE + tools.replace("length", "days")})
    assert [diagnostic.code for diagnostic in check_project(tmp_path)] == ["TOOL_SIGNATURE_MISMATCH"]


def test_check_errors_prevent_loading(tmp_path):
    write_files(tmp_path, {"agents/a.agent.abl": PARCEL.replace("TO: Address_Check", "TO: Gone")})
    with pytest.raises(AuthorError, match=r"a\.agent\.abl:11: error INVALID_HANDOFF_TARGET"):
        load_project(tmp_path)
