"""Loads models and fills caches before a server takes calls, so that the first caller does not wait."""

import asyncio
import gc
import logging
from collections.abc import Iterator
from dataclasses import fields

from hookflash.dialog import intents, values
from hookflash.dialog.always_rules import prepare_always_intents
from hookflash.dialog.rules import get_intents
from hookflash.graph.agent import Agent
from hookflash.graph.errors import ProviderError
from hookflash.graph.graph import Graph, get_fields, iter_rules
from hookflash.graph.templates import is_static_template
from hookflash.providers.disk_cache import enable_disk_cache
from hookflash.providers.startup import prepare_models
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.speech import silero
from hookflash.speech.text_chunking import split_sentences

logger = logging.getLogger("hookflash")

_MAX_CACHED_SENTENCES = 120
_CACHE_TIMEOUT_SECONDS = 20.0
_MAX_CONCURRENT_REQUESTS = 4


async def warm_up(graph: Graph, *, audio: bool = True, probe_llm: bool = True) -> None:
    await prepare_models(graph, audio=audio, probe_llm=probe_llm)
    await asyncio.to_thread(values.preload_phone_metadata, graph.app.region)
    await asyncio.to_thread(values.load_postal_code_pattern, graph.app.region)
    for agent in graph.agents.values():
        if agent_intents := get_intents(agent, tuple(graph.app.always)):
            await intents.prepare_intent_indexes(agent_intents)
            await prepare_always_intents(agent_intents, graph.app.always)
    if audio:
        await asyncio.to_thread(silero.load_session)
        await cache_fixed_messages(graph)
        gc.collect()
        gc.freeze()  # a full collection of the loaded objects would stall every call's audio


async def cache_fixed_messages(graph: Graph) -> None:
    models = ModelResolver(graph.app, {}, lambda *_: None)
    phrases = graph.app.phrases
    built_in = [getattr(phrases, phrase.name) for phrase in fields(phrases) if phrase.name != "desk"]
    agents = [graph.entry, *(agent for agent in graph.agents.values() if agent is not graph.entry)]
    messages = [
        (agent, message)
        for agent in agents
        for message in (*_iter_fixed_messages(agent), phrases.filler, phrases.trouble)
    ]
    messages += [(agent, message) for agent in agents for message in built_in]
    agents_by_sentence = {
        (repr(models.get_spec("tts", agent)), sentence.strip()): agent
        for agent, message in messages
        if "{%" not in message and not agent.tts_text_transforms
        for sentence in split_sentences(message)
        if is_static_template(sentence) and "}}" not in sentence
    }
    request_limit = asyncio.Semaphore(_MAX_CONCURRENT_REQUESTS)

    async def cache_sentence(agent: Agent, sentence: str) -> None:
        async with request_limit:
            with enable_disk_cache():  # used by local voices only: a hosted voice can change
                await models.get_tts_client(agent).synthesize(sentence, lambda _: None, cached=True)

    try:
        async with asyncio.timeout(_CACHE_TIMEOUT_SECONDS), asyncio.TaskGroup() as group:
            for (_, sentence), agent in list(agents_by_sentence.items())[:_MAX_CACHED_SENTENCES]:
                group.create_task(cache_sentence(agent, sentence))
    except* ProviderError as failures:
        logger.warning("fixed messages could not be synthesized at start-up: %s", failures.exceptions[0])
    except* TimeoutError:
        logger.info("the remaining fixed messages will be synthesized on first use")
    finally:
        await models.cache.aclose()


def _iter_fixed_messages(agent: Agent) -> Iterator[str]:
    messages: list[object] = [agent.greeting, agent.fallback]
    messages += [
        message
        for field in get_fields(agent)
        for message in (field.prompt, field.retry_prompt, field.confirm)
    ]
    for rule in iter_rules(agent):
        messages += [getattr(rule, name, None) for name in ("announce", "respond", "on_error", "on_failure")]
    return (message for message in messages if isinstance(message, str))
