"""Validation of scenario files."""

import pytest

from hookflash import AuthorError
from hookflash.testing.scenario_file import read_scenarios


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("turns:\n  - sey: hi", "turns 1 sey"),
        ("turns:\n  - {say: hi, keys: 1}", "exactly one of"),
        ("forbid: [eror]", "there is no event 'eror'"),
        ("forbid: {handoff: {too: x}}", "has no 'too'"),
        ("turns: [", "not valid YAML"),
        ("#" * 300_000, "larger than 256 KB"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_scenario_error_names_cause(tmp_path, text, expected_message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(AuthorError, match=expected_message):
        read_scenarios(tmp_path / "bad.yaml")
