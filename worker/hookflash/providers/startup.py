"""Loads and verifies the models before the first call."""

import asyncio

from hookflash.graph.errors import AuthorError, ProviderError
from hookflash.graph.graph import Graph
from hookflash.providers.clients import get_shared_clients
from hookflash.providers.graph_specs import list_members, list_specs
from hookflash.providers.local.model_loading import LocalModel
from hookflash.providers.models import ModelCache
from hookflash.providers.silero import preload_silero_vad
from hookflash.providers.specs import Kind, parse_spec
from hookflash.providers.usage import MeteredSTT
from hookflash.providers.verification import verify_models


async def prepare_models(graph: Graph, *, audio: bool = True, probe_llm: bool = True) -> None:
    """Import, download, load and probe the models that the graph names. Without `audio`, only its LLMs.

    Raises `AuthorError` if an agent would have no working model. Await it on the main thread, directly in
    the task that goes on to start the calls.
    """
    kinds: tuple[Kind, ...] = ("llm", "stt", "tts", "vad") if audio else ("llm",)
    members = dict.fromkeys((kind, member) for kind in kinds for member in list_members(graph, kind))
    if any(callable(member) for _, member in members):
        await get_shared_clients().open_http_context()

    models = ModelCache(lambda *_: None)
    try:
        for kind in kinds:
            await _load_models(graph, models, kind)
            if kind in ("stt", "tts") or (kind == "llm" and probe_llm):
                await verify_models(graph, models, kind)
                await _load_models(graph, models, kind)  # a local model may have replaced the default
    except ProviderError as error:
        raise AuthorError(str(error)) from error
    finally:
        await models.aclose()


def uses_only_local_speech(graph: Graph) -> bool:
    kinds: tuple[Kind, ...] = ("stt", "tts")
    members = [(kind, member) for kind in kinds for member in list_members(graph, kind)]
    return bool(members) and all(
        isinstance(member, str) and parse_spec(kind, member).provider == "local" for kind, member in members
    )


async def _load_models(graph: Graph, models: ModelCache, kind: Kind) -> None:
    for members in list_specs(graph, kind):
        if kind == "vad" or (kind == "stt" and len(members) > 1):  # the adapter of a list needs a VAD
            await preload_silero_vad()
        for member in members:
            if isinstance(member, str):  # a factory is user code, and runs once for each call
                await _load_model(models, kind, member)


async def _load_model(models: ModelCache, kind: Kind, spec: str) -> None:
    model = models.get_model(kind, spec)
    if isinstance(model, MeteredSTT):
        model = model.inner
    if isinstance(model, LocalModel):
        await asyncio.to_thread(model.load)
    elif parse_spec(kind, spec).provider == "openai":
        client = get_shared_clients().get_openai_client()
        # The SDK imports each of these on first use, which would stall the first call.
        _ = client.chat.completions, client.audio.transcriptions, client.audio.speech.with_streaming_response
