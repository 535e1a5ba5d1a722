"""The handlers of the `waiting`, `connecting` and `callback` states."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import replace

from hookflash.desk.conference.prompt_player import PromptPlayer
from hookflash.desk.conference.transcript import publish_utterance
from hookflash.desk.escalation.callback import CallbackDialog
from hookflash.desk.escalation.live_call import LiveCall
from hookflash.desk.escalation.state import EscalationState, StateHandler
from hookflash.desk.escalation.urgent import UrgentIntentMonitor
from hookflash.desk.escalation.warm_transfer import WarmTransfer
from hookflash.desk.queue_service import QueueService
from hookflash.desk.states import CallbackReason, CallControlState
from hookflash.graph.events import UserEvent
from hookflash.graph.queues import Queue
from hookflash.lines.callbacks import LineCallbacks

POSITION_PROMPT_INTERVAL_SECONDS = 30.0
WAIT_CHECK_INTERVAL_SECONDS = 0.25
CALLBACK_KEY = "1"


class QueueWait:
    """Serves a queued caller. Each state handler is cancelled when the call leaves its state."""

    def __init__(
        self,
        call: LiveCall,
        escalation: EscalationState,
        queue: Queue,
        queue_service: QueueService,
        prompts: PromptPlayer,
        warm_transfer: WarmTransfer,
    ) -> None:
        self._call = call
        self._escalation = escalation
        self._queue = queue
        self._queue_service = queue_service
        self._prompts = prompts
        self._phrases = prompts.phrases
        self._warm_transfer = warm_transfer
        self._urgent_intents = UrgentIntentMonitor(call, escalation)

    def start_synthesis(self) -> None:
        """Start synthesizing the prompts in the background, while the escalation announcement plays."""
        phrases = self._phrases
        self._call.tasks.spawn(
            self._prompts.precache_prompts(
                phrases.please_hold, phrases.nobody_on_duty, phrases.offer_callback
            )
        )
        self._warm_transfer.start_synthesis()

    def get_state_handlers(self) -> dict[CallControlState, StateHandler]:
        return {
            "waiting": self._run_waiting_state,
            "connecting": self._run_connecting_state,
            "callback": self._run_callback_dialog,
        }

    @asynccontextmanager
    async def _receive_input(
        self, handler: LineCallbacks, on_speech: Callable[[str], None] | None
    ) -> AsyncIterator[None]:
        """Send the caller's input to `handler`. Audio is transcribed only if `on_speech` is given."""
        call = self._call
        transcriber = (
            call.session.create_transcriber(on_speech) if on_speech and call.bridge.has_audio else None
        )
        call.bridge.redirect_input(replace(handler, on_audio=transcriber.push) if transcriber else handler)
        try:
            yield
        finally:
            if transcriber is not None:
                await transcriber.aclose()

    def _receive_hold_input(self) -> AbstractAsyncContextManager[None]:
        return self._receive_input(
            LineCallbacks(on_key=self._handle_key, on_text=self._handle_text),
            self._urgent_intents.check_text if self._urgent_intents.is_enabled else None,
        )

    async def _run_waiting_state(self) -> None:
        async with self._receive_hold_input():
            await self._wait_for_human_agent()

    async def _run_connecting_state(self) -> None:
        async with self._receive_hold_input():
            await self._prompts.play_hold_music()

    async def _wait_for_human_agent(self) -> None:
        if not self._queue_service.is_open(self._queue):
            return self._end_wait("closed")
        if not self._can_reach_human_agent(
            is_dialing=bool(self._warm_transfer.list_remaining_destinations())
        ):
            return self._end_wait("nobody_on_duty")
        async with asyncio.TaskGroup() as group:
            group.create_task(self._play_hold_prompts())
            dialing = group.create_task(self._warm_transfer.dial_destinations())
            while (reason := self._get_end_reason(is_dialing=not dialing.done())) is None:  # noqa: ASYNC110
                await asyncio.sleep(WAIT_CHECK_INTERVAL_SECONDS)
            self._end_wait(reason)

    async def _run_callback_dialog(self) -> None:
        self._prompts.stop_playout()
        dialog = CallbackDialog(
            self._call.session,
            self._prompts,
            self._urgent_intents.wait_for_checks,
            self._call.save_callback_progress,
        )

        def handle_text(text: str) -> None:
            self._urgent_intents.check_text(text)
            dialog.handle_text(text)

        async with self._receive_input(
            LineCallbacks(on_text=handle_text, on_key=dialog.handle_key), handle_text
        ):
            number = await dialog.collect_number(
                self._escalation.callback_reason, self._escalation.callback_fields
            )
            if number is not None:
                self._book_callback(number)
            await self._prompts.play_prompt(
                self._phrases.callback_taken if number else self._phrases.no_callback
            )
            await self._prompts.wait_for_playout()
        await self._urgent_intents.wait_for_checks()
        if number is None:
            self._call.hand_back(note="No person was available, and no callback was booked.", apologize=True)
        else:
            self._call.hand_back(note="No person was available. The caller has booked a callback.")

    def _book_callback(self, number: str) -> None:
        call, escalation = self._call, self._escalation
        self._queue_service.add_callback_request(
            call.get_summary(),
            number=number,
            escalation_reason=escalation.briefing.reason,
            conversation_summary=escalation.briefing.summary,
            callback_reason=escalation.callback_reason,
        )
        call.save_callback_progress({}, is_booked=True)
        call.emit_status("callback")

    def _can_reach_human_agent(self, *, is_dialing: bool) -> bool:
        return is_dialing or self._queue_service.snapshot.has_eligible_agent(self._call.get_summary())

    def _get_end_reason(self, *, is_dialing: bool) -> CallbackReason | None:
        """Return the reason to end the wait, or None if it continues."""
        if not self._can_reach_human_agent(is_dialing=is_dialing):
            return "nobody_on_duty"
        return "wait_limit" if self._escalation.wait_seconds >= self._queue.max_wait else None

    def _end_wait(self, reason: CallbackReason) -> None:
        if self._escalation.state == "waiting":
            self._call.offer_callback(reason)

    def _handle_key(self, key: str) -> None:
        if key == CALLBACK_KEY:
            self._end_wait("asked")

    def _handle_text(self, text: str) -> None:
        publish_utterance(self._call.session, UserEvent(text, via="text"))
        self._urgent_intents.check_text(text)
        self._handle_key(text.strip())

    async def _play_hold_prompts(self) -> None:
        """Alternate the queue position with hold music. A text line is sent the position only on a change."""
        prompts, phrases, has_audio = self._prompts, self._phrases, self._call.bridge.has_audio
        if self._escalation.was_disconnected:
            await prompts.play_prompt(phrases.reconnecting)
        await prompts.play_prompt(phrases.please_hold if has_audio else phrases.please_wait)
        previous_position = None
        while True:
            position = self._queue_service.snapshot.get_position(self._call.get_summary())
            if has_audio or position != previous_position:
                await prompts.play_prompt(phrases.position, position=position)
            previous_position = position
            with suppress(TimeoutError):
                async with asyncio.timeout(POSITION_PROMPT_INTERVAL_SECONDS):
                    await prompts.play_hold_music()
