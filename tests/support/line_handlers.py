"""An event handler for testing a line without a session."""

import asyncio

from tests.support.polling import wait_until


class RecordingLineHandler:
    """Records the events of a line. Attaches itself to `line` if one is given."""

    def __init__(self, line=None):
        self.line = line
        self.received_audio = bytearray()
        self.texts = []
        self.key_events = []
        self.hangup_reasons = []
        self.hangup_event = asyncio.Event()
        if line is not None:
            line.attach(self)

    @property
    def keys(self):
        return "".join(self.key_events)

    @property
    def end_reason(self):
        """The hangup reason, or None while the line is up. A line reports at most one hangup."""
        assert len(self.hangup_reasons) <= 1, f"more than one hangup: {self.hangup_reasons}"
        return self.hangup_reasons[0] if self.hangup_reasons else None

    async def wait_for_hangup(self):
        return await wait_until(lambda: self.end_reason)

    def on_audio(self, pcm):
        assert len(pcm) % 2 == 0, f"{len(pcm)} bytes are not a whole number of samples"
        self.received_audio += pcm

    def on_text(self, text):
        self.texts.append(text)

    def on_key(self, key):
        self.key_events.append(key)

    def on_hangup(self, reason):
        self.hangup_reasons.append(reason)
        self.hangup_event.set()
