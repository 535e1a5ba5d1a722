"""A scripted STT for the audio encoding in `sound`, with configurable delays, failures and stream faults."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Literal, get_args

from livekit import rtc
from livekit.agents import (
    DEFAULT_API_CONNECT_OPTIONS,
    APIConnectionError,
    APIConnectOptions,
    LanguageCode,
    stt,
    utils,
)

from hookflash.testing import sound

StreamFault = Literal["no_final", "empty_final", "late_final", "reformatted_final", "preflight", "disconnect"]

LATE_FINAL_DELAY_SECONDS = 2.5
_DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


class ScriptedSTT(stt.STT[Any]):
    """The next `failures` requests, or attempts to open a stream, fail.

    Each item of `faults` applies to one stretch of speech on a stream, in order.
    With `end_of_turn`, a stream holds each turn open until that many seconds of silence have passed,
    then emits the final transcript and END_OF_SPEECH. A function computes the seconds from the turn's text.
    """

    def __init__(
        self,
        *,
        delay: float = 0.2,
        streaming: bool = False,
        failures: int = 0,
        faults: Iterable[StreamFault | Iterable[StreamFault]] = (),
        end_of_turn: float | Callable[[str], float] | None = None,
    ) -> None:
        self.faults = deque(faults)
        for item in self.faults:
            _parse_faults(item)
        streaming = streaming or bool(self.faults) or end_of_turn is not None
        super().__init__(capabilities=stt.STTCapabilities(streaming=streaming, interim_results=streaming))
        self.delay = delay
        self.failures = failures
        self.end_of_turn = end_of_turn
        self.detects_end_of_turn = end_of_turn is not None
        self.heard: list[str] = []

    def raise_scripted_failure(self) -> None:
        if self.failures > 0:
            self.failures -= 1
            raise APIConnectionError("scripted failure")

    async def _recognize_impl(self, buffer: utils.AudioBuffer, **_: Any) -> stt.SpeechEvent:
        await asyncio.sleep(self.delay)
        self.raise_scripted_failure()
        self.heard.append(sound.words_in(bytes(rtc.combine_audio_frames(buffer).data)))
        return _create_event(stt.SpeechEventType.FINAL_TRANSCRIPT, self.heard[-1])

    def stream(
        self, *, conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS, **_: Any
    ) -> stt.RecognizeStream:
        stream = _ScriptedStream(stt=self, conn_options=conn_options)
        stream.script = self
        return stream


class _ScriptedStream(stt.RecognizeStream):
    script: ScriptedSTT

    async def _run(self) -> None:
        self.script.raise_scripted_failure()
        audio, interim, silence = b"", "", 0.0
        async for frame in self._input_ch:
            if not isinstance(frame, rtc.AudioFrame) or not frame.samples_per_channel:
                continue
            if max(frame.data) > sound.LOUD:
                audio += bytes(frame.data)
                silence = 0.0
                if (text := sound.words_in(audio)) != interim:
                    interim = text
                    self._emit(stt.SpeechEventType.INTERIM_TRANSCRIPT, text)
            elif audio:
                silence += frame.duration
                timeout = self.script.end_of_turn or 0.0
                if silence >= (timeout(interim) if callable(timeout) else timeout):
                    await self._end_segment(interim)
                    audio, interim = b"", ""

    async def _end_segment(self, text: str) -> None:
        faults = _parse_faults(self.script.faults.popleft() if text and self.script.faults else ())
        if "disconnect" in faults:
            raise APIConnectionError("scripted disconnection")
        if "preflight" in faults:
            self._emit(stt.SpeechEventType.PREFLIGHT_TRANSCRIPT, text.split()[-1])
        if "late_final" in faults:
            await asyncio.sleep(LATE_FINAL_DELAY_SECONDS)
        elif self.script.end_of_turn is None:
            await asyncio.sleep(self.script.delay)
        self.script.heard.append(text)
        if "no_final" in faults:
            return
        if "reformatted_final" in faults:
            text = _format_text(text)
        self._emit(stt.SpeechEventType.FINAL_TRANSCRIPT, "" if "empty_final" in faults else text)
        self._event_ch.send_nowait(stt.SpeechEvent(stt.SpeechEventType.END_OF_SPEECH))

    def _emit(self, event_type: stt.SpeechEventType, text: str) -> None:
        self._event_ch.send_nowait(_create_event(event_type, text))


def _parse_faults(item: StreamFault | Iterable[StreamFault]) -> set[str]:
    faults: set[str] = {item} if isinstance(item, str) else set(item)
    if unknown := faults.difference(get_args(StreamFault)):
        raise ValueError(f"unknown STT faults {sorted(unknown)}; expected any of {get_args(StreamFault)}")
    return faults


def _create_event(event_type: stt.SpeechEventType, text: str) -> stt.SpeechEvent:
    return stt.SpeechEvent(event_type, alternatives=[stt.SpeechData(language=LanguageCode("en"), text=text)])


def _format_text(text: str) -> str:
    """Return `text` as a sentence with numerals: "it is four zero" becomes "It is 40."."""
    formatted, follows_digit = "", False
    for word in text.split():
        is_digit = word in _DIGIT_WORDS
        separator = "" if is_digit and follows_digit else " "
        formatted += separator + (str(_DIGIT_WORDS.index(word)) if is_digit else word)
        follows_digit = is_digit
    return f"{formatted.strip().capitalize()}."
