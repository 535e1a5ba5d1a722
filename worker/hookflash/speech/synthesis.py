"""Synthesizes a segment's audio while its text is still being generated."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Sequence

from hookflash.speech.segment import SpeechSegment
from hookflash.speech.text_chunking import find_first_chunk_end, find_next_chunk_end, split_sentences
from hookflash.speech.tts_client import TTSClient
from hookflash.tasks import StateCondition, TaskSet

TextTransform = Callable[[AsyncIterable[str]], AsyncIterable[str]]

_PUNCTUATION_TIMEOUT_SECONDS = 0.06
"""How long the first chunk waits for punctuation before it may end at a phrase boundary."""


class TextStream:
    """Text that one task appends to while others read it."""

    def __init__(self) -> None:
        self.text = ""
        self.has_ended = False
        self._changed = StateCondition()

    def write(self, text: str) -> None:
        self.text += text
        self._changed.notify()

    def end(self) -> None:
        self.has_ended = True
        self._changed.notify()

    async def wait_for_text(
        self, predicate: Callable[[str], object], *, start: int = 0, timeout: float | None = None
    ) -> bool:
        """Wait until `predicate(text[start:])` is true or the stream ends. Return False on timeout."""
        return await self._changed.wait_until(lambda: self.has_ended or predicate(self.text[start:]), timeout)

    async def wait_for_end(self) -> None:
        await self._changed.wait_until(lambda: self.has_ended)

    async def __aiter__(self) -> AsyncIterator[str]:
        index = 0
        while not self.has_ended or index < len(self.text):
            await self.wait_for_text(bool, start=index)
            new_text, index = self.text[index:], len(self.text)
            if new_text:
                yield new_text


class SynthesisTask:
    """If `tts_client` is None, the segment gets only text.

    `fixed` text is cached by sentence, unless `is_sensitive(text)`.
    """

    def __init__(
        self,
        segment: SpeechSegment,
        tts_client: TTSClient | None,
        tasks: TaskSet,
        *,
        fixed: bool,
        transforms: Sequence[TextTransform] = (),
        is_sensitive: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self.speech = segment
        self._has_audio = tts_client is not None
        self._is_fixed = fixed
        self._is_sensitive = is_sensitive
        self._input = TextStream()
        self._tts_input = TextStream() if transforms else self._input
        if tts_client is not None:
            segment.add_finish_callback(tasks.spawn(self._synthesize_chunks(tts_client)).cancel)
            if transforms:
                segment.add_finish_callback(tasks.spawn(self._apply_transforms(transforms)).cancel)

    def write(self, text: str) -> None:
        self.speech.append_text(text)
        self._input.write(text)

    def end(self) -> None:
        self._input.end()
        if not self._has_audio:
            self.speech.close()

    async def _apply_transforms(self, transforms: Sequence[TextTransform]) -> None:
        try:
            text: AsyncIterable[str] = aiter(self._input)
            for transform in transforms:
                text = transform(text)
            async for chunk in text:
                self._tts_input.write(chunk)
        except Exception as error:
            self.speech.set_error(error)
        finally:
            self._tts_input.end()

    async def _synthesize_chunks(self, tts_client: TTSClient) -> None:
        try:
            chunk_end = 0
            async for chunk in self._split_fixed_text() if self._is_fixed else self._split_generated_text():
                chunk_end += len(chunk)
                self.speech.start_chunk(chunk_end * len(self.speech.text) // len(self._tts_input.text))
                is_cacheable = self._is_fixed and not self._is_sensitive(self.speech.text)
                await tts_client.synthesize(chunk, self.speech.append_audio, cached=is_cacheable)
        except Exception as error:
            self.speech.close(error)
        else:
            self.speech.close()

    async def _split_fixed_text(self) -> AsyncIterator[str]:
        await self._tts_input.wait_for_end()
        for sentence in split_sentences(self._tts_input.text):
            yield sentence

    async def _split_generated_text(self) -> AsyncIterator[str]:
        stream = self._tts_input
        if index := await self._wait_for_first_chunk_end():
            yield stream.text[:index]
        await self.speech.queued.wait()  # a preemptive segment that is discarded costs at most one request
        while True:
            await stream.wait_for_text(find_next_chunk_end, start=index)
            length = find_next_chunk_end(stream.text[index:], is_complete=stream.has_ended)
            if not length:
                return
            yield stream.text[index : index + length]
            index += length

    async def _wait_for_first_chunk_end(self) -> int:
        def find_phrase_end(text: str) -> int:
            return find_first_chunk_end(text, allow_phrase_boundary=True)

        stream = self._tts_input
        await stream.wait_for_text(bool)
        if not await stream.wait_for_text(find_first_chunk_end, timeout=_PUNCTUATION_TIMEOUT_SECONDS):
            await stream.wait_for_text(find_phrase_end)
        index = find_first_chunk_end(stream.text) or (0 if stream.has_ended else find_phrase_end(stream.text))
        return index or len(stream.text)
