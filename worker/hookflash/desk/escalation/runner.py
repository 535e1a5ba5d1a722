"""Suspends a session, runs the state handlers of an escalation or takeover, and resumes the session."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping

from hookflash.desk.conference.prompt_player import PromptPlayer
from hookflash.desk.escalation.briefing import Briefing
from hookflash.desk.escalation.live_call import LiveCall
from hookflash.desk.escalation.queue_wait import QueueWait
from hookflash.desk.escalation.state import EscalationState, StateHandler
from hookflash.desk.escalation.warm_transfer import WarmTransfer
from hookflash.desk.queue_service import QueueService
from hookflash.desk.states import ON_HOLD_STATES, CallControlState
from hookflash.graph.errors import describe_exception
from hookflash.graph.events import ErrorEvent
from hookflash.lines.line import Dialer
from hookflash.session.core.escalation import EscalationOptions


async def run_escalation(
    call: LiveCall, options: EscalationOptions, queue_service: QueueService, dialer: Dialer | None
) -> None:
    """Queue `call` for a human agent. Returns when the session has resumed."""
    if call.state != "agent":
        # A supervisor took over while the AI agent was escalating. Wait for the takeover to end instead.
        async with call.suspension_lock:
            return
    queue = queue_service.get_queue(options.queue)
    escalation = EscalationState(
        Briefing(call.session, options.reason),
        queue,
        priority=queue.priority + options.priority,
        skills=sorted({*queue.skills, *options.skills}),
        follow_up_agent=options.then,
    )
    if (previous := call.escalation) and previous.resume_options.intent and previous.queue == queue:
        escalation.keep_queue_position(previous)  # an urgent intent interrupted the wait
    saved = options.saved
    if saved is not None:
        escalation.restore_progress(saved)
    call.enter_queue(escalation)
    if saved is not None and saved.metadata["state"] == "callback":
        call.offer_callback(escalation.callback_reason)
    prompts = PromptPlayer(call.session, call.bridge)
    warm_transfer = WarmTransfer(call, escalation, queue, queue_service, prompts, dialer)
    queue_wait = QueueWait(call, escalation, queue, queue_service, prompts, warm_transfer)
    queue_wait.start_synthesis()

    async def suspend_session() -> None:
        await asyncio.gather(call.session.hold(), queue_service.refresh_snapshot())
        call.bridge.mute_input()

    await _run_while_suspended(call, escalation, suspend_session, queue_wait.get_state_handlers())


async def run_takeover(call: LiveCall, escalation: EscalationState) -> None:
    """Interrupt the AI agent, and keep the session suspended until the supervisor hands the call back."""
    await _run_while_suspended(call, escalation, lambda: call.session.hold(interrupt=True), {})


async def _run_while_suspended(
    call: LiveCall,
    escalation: EscalationState,
    suspend_session: Callable[[], Awaitable[object]],
    state_handlers: Mapping[CallControlState, StateHandler],
) -> None:
    """Run the handler of each state, if it has one, until `escalation` returns to the `agent` state."""
    async with call.suspension_lock:
        try:
            await suspend_session()
            escalation.mark_session_suspended()
            while escalation.state != "agent":
                await escalation.run_until_transition(state_handlers.get(escalation.state))
        except asyncio.CancelledError:
            if escalation.state in ON_HOLD_STATES:
                call.emit_status("abandoned", waitMs=escalation.wait_ms)
            call.abort_escalation(escalation)
            raise
        except Exception as error:
            call.session.emit(ErrorEvent("desk", f"the escalation failed: {describe_exception(error)}"))
            escalation.request_apology()
            call.abort_escalation(escalation)
        await _resume_session(call, escalation)


async def _resume_session(call: LiveCall, escalation: EscalationState) -> None:
    call.bridge.clear()
    await call.transcript.close_transcribers()
    if call.escalation is escalation:  # otherwise a newer takeover has redirected the input
        call.bridge.restore_input()
    options = escalation.resume_options
    await call.session.resume(
        options.agent,
        note=options.note,
        transcript=escalation.utterances,
        apologize=options.apologize,
        intent=options.intent,
    )
