"""Scores a sentence embedding against a set of intents. Building an index is blocking."""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

import numpy as np

from hookflash.graph.intents import Intent
from hookflash.providers.disk_cache import enable_disk_cache
from hookflash.providers.embeddings import Embedder, Vectors

_RIDGE_PENALTY = 0.7
_RIDGE_WEIGHT = 0.5
_NEAREST_NEIGHBOR_WEIGHT = 0.15
_MAX_BACKGROUND_SIMILARITY = 0.55
_MIN_TOPIC_SIMILARITY = 0.65
_BACKGROUND_MARGIN = 0.3


def _normalize_vector(vector: Vectors) -> Vectors:
    return np.asarray(vector / np.linalg.norm(vector), dtype=np.float32)


@dataclass(frozen=True)
class _IntentEmbeddings:
    descriptions: Vectors
    examples: Vectors

    @property
    def vectors(self) -> Vectors:
        return np.concatenate([self.descriptions, self.examples])

    @property
    def centroid(self) -> Vectors:
        # The label and description summarize the examples, so their mean has the weight of two examples.
        return _normalize_vector(2 * self.descriptions.mean(axis=0) + self.examples.sum(axis=0))

    def compute_threshold(self, intent_count: int) -> float:
        """Return the minimum score for a match.

        It rises with the number and cohesion of the examples, which raise the scores of true matches, and
        with `intent_count`, which raises the chance of a false match.
        """
        support = min(len(self.examples) / 3, 1)
        return 0.195 + 0.195 * support * self._compute_cohesion() + 0.015 * math.log(intent_count)

    def _compute_cohesion(self) -> float:
        """Return the median similarity between an example and the intent's other vectors."""
        total = self.descriptions.mean(axis=0) + self.examples.sum(axis=0)
        return float(
            np.median([example @ _normalize_vector(total - example) for example in self.examples] or [0])
        )


@dataclass(frozen=True)
class _BuiltinTopic:
    """A topic from `background.txt` that is common to all businesses."""

    embeddings: _IntentEmbeddings
    hard_negatives: list[Vectors]
    """Pairs of similar sentences: an off-topic one, then an on-topic one."""


@functools.lru_cache(maxsize=4096)
def _embed_intent(intent: Intent, model: Embedder) -> _IntentEmbeddings:
    descriptions = [intent.label]
    if intent.description:
        description_parts = re.split(r"[,;]\s*(?:or |and )?", intent.description)
        descriptions += [f"{intent.label}: {intent.description}", *filter(None, description_parts)]
    else:
        descriptions *= 2  # give a label alone the same regression weight as a label with a description
    vectors = model.embed([*descriptions, *intent.examples])
    return _IntentEmbeddings(vectors[: len(descriptions)], vectors[len(descriptions) :])


def _embed_topic(model: Embedder, heading: str, *lines: str) -> _BuiltinTopic:
    examples = [line for line in lines if "=>" not in line]
    hard_negatives = [model.embed(line.split("=>")) for line in lines if "=>" in line]
    vectors = model.embed([heading.strip("[]"), *examples])
    return _BuiltinTopic(_IntentEmbeddings(vectors[:1], vectors[1:]), hard_negatives)


@functools.cache
def _load_background(model: Embedder) -> tuple[Vectors, list[_BuiltinTopic]]:
    text = resources.files("hookflash.dialog").joinpath("background.txt").read_text(encoding="utf-8")
    _, unrelated, *topics = (paragraph.splitlines() for paragraph in text.split("\n\n"))
    with enable_disk_cache():
        return model.embed(unrelated), [_embed_topic(model, *lines) for lines in topics]


class IntentIndex:
    """Scores intents by a weighted sum of ridge regression, centroid and nearest-neighbor similarity."""

    def __init__(self, intents: Sequence[Intent], model: Embedder) -> None:
        self.model = model
        intent_embeddings = [_embed_intent(intent, model) for intent in intents]
        self._hard_negatives: list[tuple[int, Vectors]] = []
        background = self._assign_topics(intent_embeddings, *_load_background(model))
        vector_counts = [len(embeddings.vectors) for embeddings in intent_embeddings]
        self._vectors = np.concatenate([embeddings.vectors for embeddings in intent_embeddings])
        self._offsets = np.cumsum([0, *vector_counts[:-1]])
        self._thresholds = np.array(
            [embeddings.compute_threshold(len(intents)) for embeddings in intent_embeddings], dtype=np.float32
        )

        centroids = np.stack([embeddings.centroid for embeddings in intent_embeddings])
        # Drop background sentences that are similar to an intent, because they would lower its score.
        overlap = (background @ np.concatenate([centroids, self._vectors]).T).max(axis=1)
        self._background = background[overlap < _MAX_BACKGROUND_SIMILARITY]

        # Background sentences improve detection of any intent, but degrade the ranking between intents.
        self._detection_weights = self._fit_weights(
            np.concatenate([self._vectors, self._background]), centroids
        )
        self._ranking_weights = self._fit_weights(self._vectors, centroids)

    def _fit_weights(self, samples: Vectors, centroids: Vectors) -> Vectors:
        """Return one weight vector per intent. `samples` is `self._vectors` followed by any negatives."""
        # Solve the dual form, because there are fewer samples than dimensions.
        gram = samples @ samples.T + _RIDGE_PENALTY * np.eye(len(samples), dtype=np.float32)
        sample_weights = np.linalg.solve(gram, samples)[: len(self._vectors)]
        ridge = np.add.reduceat(sample_weights, self._offsets)
        return np.asarray(_RIDGE_WEIGHT * ridge + (1 - _RIDGE_WEIGHT - _NEAREST_NEIGHBOR_WEIGHT) * centroids)

    def _assign_topics(
        self, intent_embeddings: list[_IntentEmbeddings], unrelated: Vectors, topics: list[_BuiltinTopic]
    ) -> Vectors:
        """Add each topic's examples to the matching intent, and return the unassigned background vectors."""
        background = [unrelated]
        centroids = np.stack([embeddings.centroid for embeddings in intent_embeddings])
        for topic in topics:
            similarities = np.maximum(
                centroids @ topic.embeddings.descriptions[0], centroids @ topic.embeddings.centroid
            )
            intent_index = int(similarities.argmax())
            if similarities[intent_index] < _MIN_TOPIC_SIMILARITY:
                background.append(topic.embeddings.examples)
                continue
            examples = np.concatenate([intent_embeddings[intent_index].examples, topic.embeddings.examples])
            intent_embeddings[intent_index] = _IntentEmbeddings(
                intent_embeddings[intent_index].descriptions, examples
            )
            self._hard_negatives += [(intent_index, pair) for pair in topic.hard_negatives]
        return np.concatenate(background)

    def compute_nearest_similarity(self, vector: Vectors) -> float:
        """Return the highest similarity between `vector` and any description or example."""
        return float(_compute_similarity(self._vectors, vector).max())

    def compute_scores(self, vector: Vectors) -> Vectors:
        """Return each intent's score for `vector`, minus its threshold."""
        nearest_similarities = np.maximum.reduceat(_compute_similarity(self._vectors, vector), self._offsets)
        detection_scores, ranking_scores = (
            _compute_similarity(weights, vector)
            + _NEAREST_NEIGHBOR_WEIGHT * nearest_similarities
            - self._thresholds
            for weights in (self._detection_weights, self._ranking_weights)
        )
        margins = detection_scores.max() - (ranking_scores.max() - ranking_scores)
        nearest_background = _compute_similarity(self._background, vector).max(initial=0)
        scores: Vectors = np.minimum(margins, nearest_similarities + _BACKGROUND_MARGIN - nearest_background)
        for intent_index, (negative, positive) in self._hard_negatives:
            scores[intent_index] = min(
                scores[intent_index],
                max(nearest_similarities[intent_index], positive @ vector) - negative @ vector,
            )
        return scores


def _compute_similarity(rows: Vectors, vector: Vectors) -> Vectors:
    # Avoid `@`: BLAS would start worker threads that busy-wait on the cores used by calls.
    return np.asarray(np.einsum("ij,j->i", rows, vector))
