"""Creates the observers of each call, and distributes the call's events to them."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from typing import Protocol, Self

from hookflash.graph.app import App
from hookflash.graph.events import CloseEvent, Event
from hookflash.lines.line import Line
from hookflash.observability.metrics import CallMetrics
from hookflash.observability.recording import StereoRecording
from hookflash.observability.tracing import CallTrace, open_tracer
from hookflash.observability.webhook import run_webhook_sender
from hookflash.store import webhook_outbox
from hookflash.store.call_writer import CallWriter
from hookflash.store.files import get_recording_path
from hookflash.store.maintenance import run_maintenance
from hookflash.store.store import Store

logger = logging.getLogger(__name__)


class ObservableSession(Protocol):
    """The members of `AgentSession` that observers use."""

    @property
    def id(self) -> str: ...

    @property
    def line(self) -> Line: ...

    def subscribe(self, callback: Callable[[Event], None], /) -> Callable[[], None]: ...


class CallObserver(Protocol):
    def add(self, event: Event) -> None: ...

    def end(self, reason: str) -> None: ...


class CallObserverGroup:
    """The observers and the audio recording of one call."""

    def __init__(
        self, session: ObservableSession, observers: Sequence[CallObserver], recording: StereoRecording | None
    ) -> None:
        self.recording = recording
        self._observers = observers
        self._close_reason: str | None = None
        self._unsubscribe = session.subscribe(self._dispatch_event)

    def close(self, default_reason: str) -> None:
        """End the observers with the reason of the `CloseEvent`, else `default_reason`. Idempotent."""
        observers, self._observers = self._observers, ()
        if observers:
            self._unsubscribe()
        for observer in observers:
            observer.end(self._close_reason or default_reason)
        if self.recording:
            self.recording.close()

    def _dispatch_event(self, event: Event) -> None:
        for observer in self._observers:
            try:
                observer.add(event)
            except Exception as error:  # a failing observer must not end the call
                logger.error("could not record a %s event (%s)", event.event, type(error).__name__)
        if isinstance(event, CloseEvent):
            # The observers stay open, because escalation events such as `abandoned` can follow.
            self._close_reason = event.reason
            if self.recording:
                self.recording.close()


class CallObserverFactory:
    """Owns what all calls' observers share: the tracer, recording thread and background store tasks."""

    def __init__(self, store: Store | None, app: App) -> None:
        self._store = store
        self._region = app.region
        self._recording_executor = ThreadPoolExecutor(1, "hookflash-recordings")
        if store is not None and app.redact is not None:
            store.redaction.redact = app.redact

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self._tracer = await stack.enter_async_context(open_tracer())
            if self._store is not None:
                await stack.enter_async_context(run_maintenance(self._store))
                await stack.enter_async_context(run_webhook_sender(self._store))
                if self._store.settings.record_audio:
                    stack.push_async_callback(asyncio.to_thread, self._recording_executor.shutdown)
            self._exit_stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit_stack.aclose()

    def observe_session(self, session: ObservableSession) -> CallObserverGroup:
        """Subscribe observers to `session` before it starts. Close the result after the session ends."""
        store, line, recording = self._store, session.line, None
        observers: list[CallObserver] = [
            CallMetrics(line.kind),
            CallTrace(self._tracer, session.id, line.kind),
        ]
        if store is not None:
            if store.settings.record_audio and line.has_audio:
                path = get_recording_path(store.settings.data_dir, session.id)
                recording = StereoRecording(path, self._recording_executor)
            observers.append(
                CallWriter(
                    store, session.id, line.kind, line.caller, region=self._region, recorded=bool(recording)
                )
            )
            if store.settings.webhook_url:
                webhook_outbox.enqueue_delivery(store, session.id)
        return CallObserverGroup(session, observers, recording)
