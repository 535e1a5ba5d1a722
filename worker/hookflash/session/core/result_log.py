"""Keeps the spoken results of tools, so that they can be said again."""

from hookflash.speech.segment import SpeechSegment

_MIN_RESULT_WORDS = 3
"""A shorter response, such as "Thank you.", tells the caller nothing that they need."""
_MAX_RESULTS = 8


class ResultLog:
    def __init__(self) -> None:
        self._texts: list[str] = []
        self._latest_segment: SpeechSegment | None = None

    @property
    def texts(self) -> tuple[str, ...]:
        """Unmasked, and oldest first."""
        return tuple(self._texts)

    @property
    def playing_text(self) -> str | None:
        """The latest result, until its playout has finished."""
        segment = self._latest_segment
        return self._texts[-1] if segment is not None and not segment.finished.is_set() else None

    def add_result(self, text: str, segment: SpeechSegment) -> None:
        if len(text.split()) >= _MIN_RESULT_WORDS:
            self._texts, self._latest_segment = [*self._texts, text][-_MAX_RESULTS:], segment

    def take_interrupted_text(self) -> str | None:
        """Return the latest result if its playout was interrupted. Each is returned at most once."""
        segment = self._latest_segment
        if segment is None or not segment.finished.is_set():
            return None
        self._latest_segment = None
        return self._texts[-1] if segment.interrupted and segment.error is None else None
