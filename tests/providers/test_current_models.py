"""Fails when an upgrade of the OpenAI SDK announces the shutdown of a default or a documented model."""

import re
from pathlib import Path

import pytest

from hookflash.providers.defaults import OPENAI_SPECS
from hookflash.providers.specs import parse_spec
from hookflash.providers.voices import resolve_voices
from tests.providers.sdk_models import SOURCE, list_deprecated_models, list_realtime_voices

ROOT = Path(__file__).parents[2]


def test_every_shutdown_date_in_the_sdk_is_parsed():
    dates = set(re.findall(r"\b20\d\d-\d\d-\d\d(?=\.)", SOURCE))
    assert dates and set(list_deprecated_models().values()) == dates


@pytest.mark.parametrize(("kind", "spec"), OPENAI_SPECS._asdict().items())
def test_default_is_known_to_the_sdk_and_has_no_shutdown_date(kind, spec):
    model = parse_spec(kind, spec).model
    assert f'"{model}"' in SOURCE
    assert model not in list_deprecated_models()
    assert parse_spec(kind, "openai").model == model


def test_no_documented_spec_has_a_shutdown_date():
    paths = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("agents/*.*")]
    models = {model for path in paths for model in re.findall(r"openai/([\w.-]*\w)", path.read_text())}
    assert models and not models & list_deprecated_models().keys()


def test_every_numbered_voice_of_the_default_is_a_realtime_voice():
    specs = [spec for number in range(1, 30) for spec in resolve_voices(f"voice:{number}", OPENAI_SPECS.tts)]
    assert {parse_spec("tts", spec).voice for spec in specs} <= list_realtime_voices()
