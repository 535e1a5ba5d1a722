"""Offers a waiting call to the queue's phones in turn: dial, wait for a DTMF key, and play the briefing."""

import asyncio
from contextlib import suppress
from typing import Literal

from hookflash.desk.conference.dialing import dial_with_deadline
from hookflash.desk.conference.paced_player import PacedPlayer
from hookflash.desk.conference.prompt_player import PromptPlayer
from hookflash.desk.escalation.live_call import LiveCall
from hookflash.desk.escalation.state import EscalationState
from hookflash.desk.queue_service import QueueService
from hookflash.graph.destinations import resolve_destination
from hookflash.graph.events import ErrorEvent
from hookflash.graph.queues import Queue
from hookflash.graph.templates import render_template
from hookflash.lines.callbacks import LineCallbacks
from hookflash.lines.line import Dialer, Line

OfferOutcome = Literal["accepted", "declined", "not_accepted", "hung_up"]

ACCEPT_KEY = "1"
DECLINE_KEY = "2"
CANCELLATION_PROMPT_TIMEOUT_SECONDS = 2.0
"""Maximum wait for the synthesis of the `call_gone` prompt before hanging up without it."""


def _get_participant_name(destination: str) -> str:
    return f"{destination} (phone)"


class WarmTransfer:
    def __init__(
        self,
        call: LiveCall,
        escalation: EscalationState,
        queue: Queue,
        queue_service: QueueService,
        prompts: PromptPlayer,
        dialer: Dialer | None,
    ) -> None:
        self._call = call
        self._escalation = escalation
        self._queue = queue
        self._queue_service = queue_service
        self._prompts = prompts
        self._phrases = prompts.phrases
        self._dialer = dialer
        self._briefing_synthesis: asyncio.Task[bytes] | None = None
        self._cancellation_synthesis: asyncio.Task[bytes] | None = None

    def list_remaining_destinations(self) -> list[str]:
        """Return the queue's phones that can be dialed and have not been dialed in this escalation."""
        if self._dialer is None or not self._call.bridge.has_audio:
            return []
        return [
            destination
            for destination in dict.fromkeys(self._queue.phones)
            if not self._escalation.was_dialed(_get_participant_name(destination))
        ]

    def start_synthesis(self) -> None:
        """Start synthesizing the prompts for the human agent. Must precede `dial_destinations`."""
        if not self.list_remaining_destinations():
            return
        call, phrases = self._call, self._phrases
        prompts = (phrases.greet_human, phrases.press_to_listen, phrases.press_to_accept)
        call.tasks.spawn(self._prompts.precache_prompts(*prompts))
        self._cancellation_synthesis = call.hangup_tasks.spawn(self._synthesize_text(phrases.call_gone))
        self._briefing_synthesis = call.tasks.spawn(self._synthesize_briefing())

    async def dial_destinations(self) -> None:
        """Dial each remaining destination until one accepts the call."""
        for destination in self.list_remaining_destinations():
            self._call.start_ringing(destination, _get_participant_name(destination))
            try:
                outcome = await self._dial_destination(destination)
            except Exception as error:
                self._call.session.emit(ErrorEvent("desk", f"could not ring {destination}: {error}"))
                outcome = "failed"
            finally:
                self._call.stop_ringing(self._escalation)
            if outcome == "accepted":
                return
            self._call.emit_status("ring_failed", destination=destination, outcome=outcome)

    async def _dial_destination(self, destination: str) -> str:
        """Return the `DialOutcome` if unanswered, else the `OfferOutcome` or `too_late`."""
        assert self._dialer is not None
        address = resolve_destination(self._call.session.graph.app, destination)
        result = await dial_with_deadline(self._dialer, address, self._queue.ring_timeout)
        if (line := result.line) is None:
            return result.outcome
        try:
            outcome = await self._offer_call(line)
            if outcome != "accepted":
                self._call.hangup_tasks.spawn(line.hang_up(outcome))
                return outcome
            if await self._claim_and_connect(_get_participant_name(destination), line):
                return outcome
        except BaseException:
            self._call.hangup_tasks.spawn(self._cancel_offer(line))
            raise
        self._call.hangup_tasks.spawn(self._cancel_offer(line))
        return "too_late"

    async def _offer_call(self, line: Line) -> OfferOutcome:
        """Play the briefing on `line` after the first key press. Voicemail sends none, so it hears none.

        `ACCEPT_KEY` as the first key takes effect when the briefing ends, and as a later key at once.
        """
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[OfferOutcome] = loop.create_future()
        first_key: asyncio.Future[str] = loop.create_future()
        player = PacedPlayer(line)

        def set_outcome(value: OfferOutcome) -> None:
            if not outcome.done():
                outcome.set_result(value)

        def handle_key(key: str) -> None:
            if key == DECLINE_KEY:
                set_outcome("declined")
            elif not first_key.done():
                first_key.set_result(key)
            elif key == ACCEPT_KEY:
                set_outcome("accepted")

        async def play_until_timeout() -> None:
            set_outcome(await self._play_offer(player, first_key))

        line.attach(LineCallbacks(on_key=handle_key, on_hangup=lambda _: set_outcome("hung_up")))
        try:
            async with asyncio.TaskGroup() as group:
                playout = group.create_task(play_until_timeout())
                await outcome
                playout.cancel()
        finally:
            player.stop_playout()
        return outcome.result()

    async def _play_offer(self, player: PacedPlayer, first_key: asyncio.Future[str]) -> OfferOutcome:
        """Return the outcome that applies if no key after `first_key` decides it sooner."""
        async with asyncio.TaskGroup() as group:
            greeting = group.create_task(self._play_greeting(player))
            first_key.add_done_callback(lambda _: greeting.cancel())
        if not first_key.done():
            return "not_accepted"
        player.stop_playout()
        await self._play_briefing(player)
        if first_key.result() == ACCEPT_KEY:
            await player.wait_for_playout()
            return "accepted"
        await player.play(await self._synthesize_text(self._phrases.press_to_accept))
        await asyncio.sleep(self._queue.accept_timeout)
        return "not_accepted"

    async def _play_greeting(self, player: PacedPlayer) -> None:
        """Ask for a key press, and return after `accept_timeout`."""
        for text in (self._phrases.greet_human, self._phrases.press_to_listen):
            await player.play(await self._synthesize_text(text))
        await asyncio.sleep(self._queue.accept_timeout)

    async def _play_briefing(self, player: PacedPlayer) -> None:
        assert self._briefing_synthesis is not None
        await player.play_hold_music(until=self._briefing_synthesis.done)
        await player.play(self._briefing_synthesis.result())

    async def _claim_and_connect(self, participant_name: str, line: Line) -> bool:
        """Connect the caller to `line`. Return False if the call is no longer waiting."""
        is_claimed = await self._queue_service.claim_ticket(self._escalation.ticket, participant_name)
        if not is_claimed or self._escalation.state != "waiting":
            return False
        self._call.accept_call(participant_name)
        self._call.connect_human_agent(participant_name, line)
        return True

    async def _cancel_offer(self, line: Line) -> None:
        """Play the `call_gone` prompt on `line`, and hang up."""
        assert self._cancellation_synthesis is not None
        try:
            player = PacedPlayer(line)
            with suppress(TimeoutError):
                synthesis = asyncio.shield(self._cancellation_synthesis)
                await player.play(await asyncio.wait_for(synthesis, CANCELLATION_PROMPT_TIMEOUT_SECONDS))
            await player.wait_for_playout()
        finally:
            await line.hang_up("call_gone")

    async def _synthesize_briefing(self) -> bytes:
        briefing = self._escalation.briefing
        await briefing.wait_for_summary()
        variables = {**briefing.to_json(), "queue": self._queue.name}
        return await self._synthesize_text(render_template(self._phrases.briefing, variables))

    async def _synthesize_text(self, text: str) -> bytes:
        """Return the PCM audio of `text`, which is empty if synthesis fails."""
        return await self._prompts.synthesize_prompt(text) or b""
