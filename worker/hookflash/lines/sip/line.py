"""One SIP call as a line."""

import asyncio
import logging
import time
from contextlib import suppress

from baresip import BaresipError, Call, CallState, Event, StackEvent, StaleHandleError, TransferFailed

from hookflash.graph.calls import Caller
from hookflash.lines.line import Line, LineEventHandler, TransferOutcome
from hookflash.lines.sip.audio_stream import FRAME_SECONDS, SipAudioStream
from hookflash.lines.sip.settings import SipSettings
from hookflash.lines.sip.uris import build_sip_uri
from hookflash.lines.telephony import validate_dtmf_keys

logger = logging.getLogger(__name__)

_END_REASONS = {"Call transfered": "transferred", "rtp stream error": "timeout"}  # baresip's spelling
_MAX_DRAIN_SECONDS = 0.5
_FIRST_RESPONSE_TIMEOUT_SECONDS = 2.0
_RESPONSE_EVENTS = (Event.CALL_RINGING, Event.CALL_PROGRESS, Event.CALL_ESTABLISHED, Event.CALL_CLOSED)
_KEY_PAUSE_SECONDS = 0.5
_KEY_GAP_SECONDS = 0.08


class SipLine(Line):
    """An inbound call rings until a handler is attached, so a rejected call is never answered."""

    kind = "sip"
    lead = 0.2

    def __init__(self, call: Call, caller: Caller, settings: SipSettings, number_host: str | None) -> None:
        super().__init__(caller)
        self._call = call
        self._settings = settings
        self._number_host = number_host
        self._audio_stream = SipAudioStream(call.audio)
        self._answer_task: asyncio.Task[None] | None = None
        self._responded = asyncio.Event()
        self._dtmf_lock = asyncio.Lock()
        # baresip's RTP timeout applies only after the first packet and not on hold. This one covers both.
        self._deadline: float | None = None
        self._has_had_rtp = False

        self.settled = asyncio.Event()
        """Set when the call is established, or has ended before that."""
        self.close_text = ""
        """baresip's description of the end of the call, such as "486 Busy Here"."""
        call.on(self._on_event)

    def attach(self, owner: LineEventHandler) -> None:
        super().attach(owner)
        if self._call.state is CallState.INCOMING and self._answer_task is None and self.end_reason is None:
            self._answer_task = asyncio.create_task(self._answer())

    def play(self, pcm: bytes) -> None:
        if self.end_reason is None and not self._call.remote_on_hold:
            self._audio_stream.send(pcm)

    def clear(self) -> None:
        self._audio_stream.clear()

    async def hang_up(self, reason: str) -> None:
        if self.end_reason is not None:
            return
        self.ended(reason)
        try:
            if self._call.state is CallState.OUTGOING:
                # baresip sends no CANCEL before the first response, so the phone would keep ringing.
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._responded.wait(), _FIRST_RESPONSE_TIMEOUT_SECONDS)
            elif queued_seconds := self._audio_stream.queued_seconds:  # let the queued audio play
                await asyncio.sleep(min(queued_seconds + 2 * FRAME_SECONDS, _MAX_DRAIN_SECONDS))
        finally:
            with suppress(BaresipError):  # the remote party has already hung up
                await self._call.hangup()

    async def send_keys(self, keys: str) -> None:
        validate_dtmf_keys(keys)
        async with self._dtmf_lock:
            await self.settled.wait()
            for key in keys:
                if self.end_reason is not None:
                    return
                if key != ",":
                    await asyncio.shield(self._send_key(key))  # cancellation would leave the key pressed
                await asyncio.sleep(_KEY_PAUSE_SECONDS if key == "," else _KEY_GAP_SECONDS)

    async def transfer(self, address: str) -> TransferOutcome:
        uri = build_sip_uri(address, self._number_host)
        await self.settled.wait()
        try:
            await self._call.transfer(uri, timeout=self._settings.transfer_timeout)
        except TransferFailed as failure:
            return "unknown" if failure.status is None else "refused"
        except BaresipError as error:
            logger.warning("could not request a transfer: %s", error)
            return "refused"
        return "transferred"

    def ended(self, reason: str) -> None:
        self.settled.set()
        super().ended(reason)

    def poll(self, now: float) -> None:
        """Send and receive the pending audio. Call this every `FRAME_SECONDS`."""
        if self.end_reason is not None or not self.settled.is_set():
            return
        self._audio_stream.send()
        pcm = self._audio_stream.receive(now)
        if pcm and self.owner is not None:
            self.owner.on_audio(pcm)

    def has_timed_out(self, now: float) -> bool:
        return self.end_reason is None and self._deadline is not None and now > self._deadline

    async def _send_key(self, key: str) -> None:
        with suppress(StaleHandleError):  # the call has ended
            await self._call.send_dtmf(key)

    async def _answer(self) -> None:
        try:
            await self._call.answer()
        except BaresipError as error:
            if self.end_reason is None:
                logger.info("could not answer a call: %s", error)
            await self.hang_up("hangup")

    def _on_event(self, event: StackEvent) -> None:
        if event.event in _RESPONSE_EVENTS:
            self._responded.set()
        match event.event:
            case Event.CALL_DTMF_START:
                # The end event may be lost, or arrive after the next key's start.
                if event.text and self.owner is not None and self.end_reason is None:
                    self.owner.on_key(event.text)
            case Event.CALL_ESTABLISHED:
                self._audio_stream.start(time.monotonic())
                self.settled.set()
                self._set_deadline()
            case Event.CALL_RTPESTAB:
                self._has_had_rtp = True
                self._set_deadline()
            case Event.CALL_HOLD:
                self.prompts_silence = False
                self._audio_stream.clear()
                self._set_deadline()
            case Event.CALL_REMOTE_SDP:
                self._audio_stream.reset_resampler()
            case Event.CALL_RESUME:
                self.prompts_silence = True
                self._set_deadline()
            case Event.CALL_CLOSED:
                self.close_text = event.text or ""
                self._call.off(self._on_event)
                self.ended(_END_REASONS.get(self.close_text, "hangup"))

    def _set_deadline(self) -> None:
        if self._call.remote_on_hold:
            self._deadline = time.monotonic() + self._settings.hold_timeout
        else:
            self._deadline = None if self._has_had_rtp else time.monotonic() + self._settings.rtp_timeout
