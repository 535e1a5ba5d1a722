"""Intent classification with a small embedding model, and a large one for uncertain results."""

import asyncio
import functools
import hashlib
import math
import secrets
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal

from pydantic_settings import BaseSettings, SettingsConfigDict

from hookflash.dialog.intent_index import IntentIndex
from hookflash.dialog.lru_cache import LRUCache
from hookflash.graph.intents import Intent
from hookflash.providers.disk_cache import enable_disk_cache
from hookflash.providers.embeddings import Embedder, Vectors, load_large_embedder, load_small_embedder

_MIN_MARGIN = 0.03
_MAX_AMBIGUOUS_INTENTS = 3
_CONFIDENCE_SLOPE = 25
_MAX_TEXT_CHARS = 1000
_DIGEST_KEY = secrets.token_bytes(16)
# Beyond these limits the large model almost never changes the result, so it is not run.
_DECISIVE_MATCH_SCORE = 0.05
_DECISIVE_MATCH_MARGIN = 0.2
_DECISIVE_NO_MATCH_SCORE = -0.12
_SMALL_MODEL_WEIGHT = 0.35
"""The small model's share of a score when both run. Their errors differ, so the blend beats either."""

# Any event loop may call in. Indexes are built on their own thread, so that building one for an agent that
# was created during a call does not delay the classification of other calls' turns.
_classification_executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="intents")
_index_executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="intent-index")
_indexes = LRUCache[IntentIndex](1024)
_turn_vectors = LRUCache[Vectors](512)

_ModelSize = Literal["small", "large"]


class IntentSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HOOKFLASH_")

    large_intent_model: bool = True


@dataclass(frozen=True)
class IntentMatch:
    name: str | None = None
    """The matched intent, or None without a confident match."""
    confidence: float = 0.0
    """From 0 to 1, and at least 0.5 exactly when `name` is set."""
    ambiguous_intents: list[str] = field(default_factory=list)
    """Intents whose scores are within `_MIN_MARGIN` of the top score, in descending order."""
    score: float = 0.0
    """How far the matched intent's score is above its threshold."""


async def classify_intent(text: str, intents: tuple[Intent, ...]) -> IntentMatch:
    if not intents or not any(character.isalpha() for character in text):
        return IntentMatch()
    ranking = await _rank_intents(text, intents, "small")
    if not ranking.is_decisive and _is_large_model_enabled():
        ranking = _blend_rankings(ranking, await _rank_intents(text, intents, "large"))
    return _select_match(ranking)


async def compute_intent_similarity(text: str, intent: Intent) -> float:
    """Return the highest cosine similarity between `text` and a description or example of `intent`."""
    index = await _get_index((intent,), _get_largest_model_size())
    return await asyncio.get_running_loop().run_in_executor(
        _classification_executor, lambda: index.compute_nearest_similarity(_embed_text(text, index.model))
    )


async def compute_similarity(text: str, references: Sequence[str]) -> float:
    """Return the highest cosine similarity between `text` and any of `references`."""

    def compute_blocking() -> float:
        model = _load_model(_get_largest_model_size())
        vector = _embed_text(text, model)
        return max(float(vector @ _embed_text(reference, model)) for reference in references)

    return await asyncio.get_running_loop().run_in_executor(_classification_executor, compute_blocking)


async def prepare_intent_indexes(intents: tuple[Intent, ...]) -> None:
    """Load the models and build the indexes for `intents`, so that the first call does not wait for them."""
    if intents:
        await asyncio.get_running_loop().run_in_executor(_index_executor, _build_indexes, intents)


@functools.cache
def _is_large_model_enabled() -> bool:
    return IntentSettings().large_intent_model


def _load_model(size: _ModelSize) -> Embedder:
    return load_small_embedder() if size == "small" else load_large_embedder()


def _get_largest_model_size() -> _ModelSize:
    return "large" if _is_large_model_enabled() else "small"


def _get_index_key(intents: tuple[Intent, ...], size: _ModelSize) -> Hashable:
    """Keyed by value, so that equal intents that are created anew for each call share their indexes."""
    return size, tuple((intent.name, intent.description, intent.examples) for intent in intents)


def _build_index(intents: tuple[Intent, ...], size: _ModelSize) -> IntentIndex:
    key = _get_index_key(intents, size)
    return _indexes.get(key) or _indexes.put(key, IntentIndex(intents, _load_model(size)))


@enable_disk_cache()
def _build_indexes(intents: tuple[Intent, ...]) -> None:
    _build_index(intents, "small")
    if _is_large_model_enabled():
        _build_index(intents, "large")


def _embed_text(text: str, model: Embedder) -> Vectors:
    """The cache outlives calls, so its key is a keyed digest and never a caller's words."""
    text = text[:_MAX_TEXT_CHARS]
    digest = hashlib.blake2b(text.encode(errors="replace"), key=_DIGEST_KEY).digest()
    vector = _turn_vectors.get((digest, model))
    return _turn_vectors.put((digest, model), model.embed([text])[0]) if vector is None else vector


@dataclass(frozen=True)
class _Ranking:
    scores: dict[str, float]
    """Each intent's score minus its threshold, in descending order."""

    @property
    def top_score(self) -> float:
        return max(self.scores.values())

    @property
    def margin(self) -> float:
        first, second, *_ = *self.scores.values(), -math.inf
        return first - second

    @property
    def is_decisive(self) -> bool:
        return self.top_score < _DECISIVE_NO_MATCH_SCORE or (
            self.top_score >= _DECISIVE_MATCH_SCORE and self.margin >= _DECISIVE_MATCH_MARGIN
        )


async def _get_index(intents: tuple[Intent, ...], size: _ModelSize) -> IntentIndex:
    return _indexes.get(_get_index_key(intents, size)) or await asyncio.get_running_loop().run_in_executor(
        _index_executor, _build_index, intents, size
    )


async def _rank_intents(text: str, intents: tuple[Intent, ...], size: _ModelSize) -> _Ranking:
    index = await _get_index(intents, size)
    intent_scores = await asyncio.get_running_loop().run_in_executor(
        _classification_executor, lambda: index.compute_scores(_embed_text(text, index.model))
    )
    scores: dict[str, float] = {}
    for position in (-intent_scores).argsort():
        scores.setdefault(intents[position].name, float(intent_scores[position]))
    return _Ranking(scores)


def _blend_rankings(small: _Ranking, large: _Ranking) -> _Ranking:
    scores = {
        name: _SMALL_MODEL_WEIGHT * small.scores[name] + (1 - _SMALL_MODEL_WEIGHT) * score
        for name, score in large.scores.items()
    }
    return _Ranking(dict(sorted(scores.items(), key=lambda item: -item[1])))


def _select_match(ranking: _Ranking) -> IntentMatch:
    decision_margin = min(ranking.top_score, ranking.margin - _MIN_MARGIN)
    confidence = 1 / (1 + math.exp(-_CONFIDENCE_SLOPE * decision_margin))
    if ranking.top_score < 0:
        return IntentMatch(None, confidence)
    top_names = [name for name, score in ranking.scores.items() if ranking.top_score - score < _MIN_MARGIN]
    return (
        IntentMatch(top_names[0], confidence, score=ranking.top_score)
        if decision_margin >= 0
        else IntentMatch(None, confidence, top_names[:_MAX_AMBIGUOUS_INTENTS])
    )
