import pytest

from hookflash.providers import defaults
from hookflash.providers.clients import close_shared_clients
from hookflash.providers.models import ModelCache
from tests.providers.openai_server import StubOpenAIServer
from tests.support.fake_openai import serve_openai_api


@pytest.fixture
def usage():
    return []


@pytest.fixture
async def models(usage):
    models = ModelCache(lambda *report: usage.append(report))
    yield models
    await models.aclose()
    await close_shared_clients()


@pytest.fixture
async def server(monkeypatch):
    async with serve_openai_api(StubOpenAIServer(), monkeypatch) as stub:
        monkeypatch.setattr(defaults, "_replacements", {})
        yield stub


@pytest.fixture
def no_local_models(monkeypatch):
    monkeypatch.setattr(defaults, "is_local_extra_installed", lambda: False)
