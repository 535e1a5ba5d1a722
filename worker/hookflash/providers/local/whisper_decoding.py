"""Greedy decoding with Whisper's rules for special tokens and timestamps."""

from dataclasses import dataclass

import numpy as np

from hookflash.providers.local.mel import Floats
from hookflash.providers.local.whisper_network import Cache, Cancellation, WhisperNetwork

TIMESTAMPS_PER_SECOND = 50
_MIN_MULTILINGUAL_SIZE = 51_865


@dataclass(frozen=True)
class Vocabulary:
    """IDs below `end_id` are text, and IDs from `first_timestamp_id` are timestamps."""

    size: int
    special_ids: dict[str, int]
    suppressed_ids: list[int]
    suppressed_first_ids: list[int]

    @property
    def is_multilingual(self) -> bool:
        return self.size >= _MIN_MULTILINGUAL_SIZE

    @property
    def end_id(self) -> int:
        return self.special_ids["endoftext"]

    @property
    def no_speech_id(self) -> int:
        return self.special_ids["notimestamps"] - 1  # its name differs between checkpoints

    @property
    def first_timestamp_id(self) -> int:
        return self.special_ids["notimestamps"] + 1

    def get_prompt(self, language: str, *, with_timestamps: bool) -> list[int]:
        if self.is_multilingual and language not in self.special_ids:
            raise ValueError(f"Whisper does not support the language {language!r}")
        task = [language, "transcribe"] if self.is_multilingual else []
        names = ["startoftranscript", *task, *([] if with_timestamps else ["notimestamps"])]
        return [self.special_ids[name] for name in names]


@dataclass(frozen=True)
class Hypothesis:
    token_ids: list[int]
    mean_log_probability: float
    no_speech_probability: float


@dataclass(frozen=True)
class GreedyDecoder:
    """Decodes the audio of one request."""

    network: WhisperNetwork
    vocabulary: Vocabulary
    language: str
    cancellation: Cancellation

    def decode(self, encoding: Cache, max_token_count: int, *, with_timestamps: bool) -> Hypothesis:
        vocabulary = self.vocabulary
        start_id, *pending_ids = vocabulary.get_prompt(self.language, with_timestamps=with_timestamps)
        logits, cache = self.network.predict_next_token(start_id, encoding, None, self.cancellation)
        no_speech_probability = float(np.exp(logits[vocabulary.no_speech_id] - _log_sum_exp(logits)))
        token_ids: list[int] = []
        log_probability = 0.0
        while len(token_ids) < max_token_count:
            for token_id in pending_ids:
                logits, cache = self.network.predict_next_token(token_id, encoding, cache, self.cancellation)
            logits[vocabulary.suppressed_ids] = -np.inf
            if not token_ids:
                logits[vocabulary.suppressed_first_ids] = -np.inf
            if with_timestamps:
                apply_timestamp_rules(logits, token_ids, vocabulary)
            best_id = int(logits.argmax())
            log_probability += float(logits[best_id]) - _log_sum_exp(logits)
            if best_id == vocabulary.end_id:
                break
            token_ids.append(best_id)
            pending_ids = [best_id]
        return Hypothesis(token_ids, log_probability / max(1, len(token_ids)), no_speech_probability)


def apply_timestamp_rules(logits: Floats, token_ids: list[int], vocabulary: Vocabulary) -> None:
    """Suppress the `logits` that cannot follow `token_ids`. A segment is text between two timestamps."""
    first_id = vocabulary.first_timestamp_id
    logits[vocabulary.special_ids["notimestamps"]] = -np.inf
    if not token_ids:  # the first segment starts within one second
        logits[:first_id] = logits[first_id + TIMESTAMPS_PER_SECOND + 1 :] = -np.inf
        return
    last_timestamp_id = max(token_ids)
    if token_ids[-1] < first_id:  # the segment ends after its start
        logits[first_id : last_timestamp_id + 1] = -np.inf
    elif len(token_ids) == 1 or token_ids[-2] >= first_id:  # a segment has started, so text follows
        logits[first_id:] = -np.inf
    else:  # a segment has ended, so another starts or the transcript ends
        logits[: vocabulary.end_id] = logits[first_id:last_timestamp_id] = -np.inf
    if _log_sum_exp(logits[first_id:]) > logits[:first_id].max():
        logits[:first_id] = -np.inf


def _log_sum_exp(logits: Floats) -> float:
    peak = float(logits.max())
    return peak if peak == -np.inf else peak + float(np.log(np.exp(logits - peak).sum()))
