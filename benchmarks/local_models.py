"""How long the local models take: Piper to a phrase's first sound, Whisper to its transcript."""

import asyncio
import json
import statistics
import time

from livekit import rtc

from hookflash.providers.defaults import LOCAL_SPECS
from hookflash.providers.models import ModelCache

PHRASES = (
    "Yes, that's right.",
    "I was charged twice.",
    "My internet keeps dropping every evening after dinner.",
)
RUN_COUNT = 10


async def measure_phrase(models: ModelCache, phrase: str) -> tuple[float, float]:
    started = time.perf_counter()
    async with models.get_tts(LOCAL_SPECS.tts).synthesize(phrase) as speech:
        frames = [(await anext(speech)).frame]
        first_audio_seconds = time.perf_counter() - started
        frames += [audio.frame async for audio in speech]
    started = time.perf_counter()
    await models.get_stt(LOCAL_SPECS.stt).recognize(rtc.combine_audio_frames(frames))
    return first_audio_seconds, time.perf_counter() - started


async def main() -> None:
    models = ModelCache(lambda *_: None)
    await measure_phrase(models, "This loads the weights.")
    results = {}
    for phrase in PHRASES:
        tts_seconds, stt_seconds = zip(
            *[await measure_phrase(models, phrase) for _ in range(RUN_COUNT)], strict=True
        )
        results[phrase] = {
            "piper_median_ms": round(1000 * statistics.median(tts_seconds)),
            "whisper_median_ms": round(1000 * statistics.median(stt_seconds)),
        }
    await models.aclose()
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    asyncio.run(main())
