"""`.env` files as people write them, and unknown setting names."""

import importlib
import os
import re
from pathlib import Path

import pytest
from pydantic_settings import BaseSettings

import hookflash
from hookflash import AuthorError
from hookflash.project.environment import load_env
from hookflash.project.setting_names import PREFIX, SETTING_NAMES

REPOSITORY = Path(__file__).parents[2]
SECRET = "s3cr3t0123456789"


def load_text(directory, text):
    (directory / ".env").write_bytes(text.encode())
    load_env(directory)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffHOOKFLASH_TRANSCRIPTS=false\r\n",
        "  export HOOKFLASH_TRANSCRIPTS = 'false'  # comment",
        '# HOOKFLASH_OLD=1\n\nHOOKFLASH_TRANSCRIPTS="false"\r',
        "hookflash_transcripts=false",
        "HOOKFLASH_TRANSCRIPTS=\nHOOKFLASH_TRANSCRIPTS=false",
    ],
)
def test_equivalent_spellings_set_the_same_value(tmp_path, text):
    load_text(tmp_path, text)
    assert os.environ["HOOKFLASH_TRANSCRIPTS"] == "false"


@pytest.mark.parametrize(
    "line",
    [
        "HOOKFLASH_SIP_SECRET: {}",
        "HOOKFLASH_SIP_SECRET:{}",
        "HOOKFLASH_SIP_SECRET:{}==",
        "HOOKFLASH_SIP_SECRET {}",
        "set HOOKFLASH_SIP_SECRET={}",
        '$env:HOOKFLASH_SIP_SECRET="{}"',
        "- HOOKFLASH_SIP_SECRET={}",
        '"HOOKFLASH_SIP_SECRET={}"',
        "\u200bHOOKFLASH_SIP_SECRET={}",
        "HOOKFLASH_SIP_SECRETS={}",
        "HOOKFLSH_SIP_SECRET={}",
        "HOOKFLASH-SIP-SECRET={}",
        'HOOKFLASH_SIP_SECRET="{}',
        "HOOKFLASH_SIP_SECRET=\u201c{}\u201d",
        "HOOKFLASH_SIP_SECRET={}\u200b",
        "HOOKFLASH_SIP_SECRET={}HOOKFLASH_TRANSCRIPTS=false",
    ],
)
def test_error_names_line_and_nearest_setting_but_not_the_value(tmp_path, line):
    with pytest.raises(AuthorError, match=r"\.env:4: .*HOOKFLASH_SIP_SECRET\b") as error:
        load_text(tmp_path, f"HOOKFLASH_LLM=none\r\n\r\n\r\n{line.format(SECRET)}\r\n")
    assert SECRET not in str(error.value)
    assert "HOOKFLASH_LLM" not in os.environ


def test_value_that_the_locale_cannot_encode_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsencode", lambda text: str(text).encode("ascii"))
    with pytest.raises(AuthorError, match=r"\.env:1: .*HOOKFLASH_DATA_DIR; set PYTHONUTF8=1"):
        load_text(tmp_path, "HOOKFLASH_DATA_DIR=/srv/caf\u00e9")


def test_secret_on_its_own_line_is_not_printed(tmp_path):
    with pytest.raises(AuthorError, match=r"\.env:2: cannot parse") as error:
        load_text(tmp_path, f"OPENAI_API_KEY=\n{SECRET}\n")
    assert SECRET not in str(error.value)


@pytest.mark.parametrize(
    ("name", "expected"), [("HOOKFLASH_TRANSCRIPT", "HOOKFLASH_TRANSCRIPTS"), ("HOOKFLASH_PORT", PREFIX)]
)
def test_unknown_name_in_the_environment_is_rejected(tmp_path, monkeypatch, name, expected):
    monkeypatch.setenv(name, "0")
    with pytest.raises(AuthorError, match=f"{name} is not a setting; the nearest is {expected}"):
        load_env(tmp_path)


def test_service_links_and_a_directory_named_env_are_ignored(tmp_path, monkeypatch):
    links = {
        "SERVICE_HOST": "10.0.0.1",
        "SERVICE_PORT": "80",
        "SERVICE_PORT_HTTP": "80",
        "PORT": "tcp://10.0.0.1:80",
        "PORT_80_TCP": "tcp://10.0.0.1:80",
        "PORT_5060_UDP_ADDR": "10.0.0.1",
        "NAME": "/proxy/hookflash",
        "ENV_LANG": "C",
    }
    for service in ("HOOKFLASH", "HOOKFLASH_WEB", "HOOKFLASH_1"):
        for suffix, value in links.items():
            monkeypatch.setenv(f"{service}_{suffix}", value)
    (tmp_path / ".env").mkdir()
    previous_environment = dict(os.environ)
    load_env(tmp_path)
    assert os.environ == previous_environment


def test_setting_names_match_the_settings_classes_and_the_docs():
    package = Path(hookflash.__file__).parent
    sources = {path: path.read_text() for path in package.rglob("*.py")}
    for path, source in sources.items():
        if "(BaseSettings)" in source:
            importlib.import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
    names = {
        (field.alias or settings_class.model_config["env_prefix"] + name).upper()
        for settings_class in BaseSettings.__subclasses__()
        for name, field in settings_class.model_fields.items()
    }
    documents = [*REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("deploy/**/*.yaml")]
    documents += [REPOSITORY / name for name in ("README.md", "deploy/env.example", "deploy/Dockerfile")]
    for text in (*sources.values(), *(path.read_text() for path in documents)):
        names.update(re.findall(r"\bHOOKFLASH_[A-Z_]*[A-Z]\b", text))
    assert {name for name in names if name.startswith(PREFIX)} == SETTING_NAMES
