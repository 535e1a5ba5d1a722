"""Project files in other encodings and Unicode normalization forms."""

import unicodedata

import pytest

from hookflash import AuthorError
from hookflash.project.loading import load_project
from hookflash.testing import virtual_time
from hookflash.testing.scenario_file import read_scenarios
from hookflash.testing.scenarios import run_scenario

AGENT = """
AGENT: cafe
GATHER:
  dish:
    PROMPT: Which one?
    OPTIONS: [crêpe, soufflé]
COMPLETE:
  - WHEN: dish == "crêpe"
    RESPOND: "Voilà, a {{ dish }}."
"""
SCENARIO = """
turns:
  - say: a crêpe please
    expect:
      - say: Voilà, a crêpe
"""


@pytest.mark.parametrize("forms", [("NFD", "NFC"), ("NFC", "NFD")])
@virtual_time
async def test_accents_match_across_normalization_forms(tmp_path, forms):
    agent, scenarios = tmp_path / "cafe.agent.abl", tmp_path / "order.yaml"
    for file, text, form in zip((agent, scenarios), (AGENT, SCENARIO), forms, strict=True):
        file.write_text(unicodedata.normalize(form, text), encoding="utf-8")
    failure, _ = await run_scenario(load_project(agent), read_scenarios(scenarios)[0], None)
    assert failure is None


def test_error_names_file_that_is_not_utf8(tmp_path):
    (tmp_path / "cafe.agent.abl").write_text(AGENT, encoding="utf-8")
    (tmp_path / ".env").write_text("NAME=Zoë", encoding="utf-16")
    (tmp_path / "order.yaml").write_text(SCENARIO, encoding="latin-1")
    with pytest.raises(AuthorError, match=r"\.env is not UTF-8"):
        load_project(tmp_path / "cafe.agent.abl")
    with pytest.raises(AuthorError, match=r"order\.yaml is not UTF-8"):
        read_scenarios(tmp_path / "order.yaml")
