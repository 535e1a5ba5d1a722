"""A worker with one ended and one live call. It prints each turn number until it is killed."""

import asyncio
import itertools

from hookflash.graph.app import App
from hookflash.graph.events import UserEvent
from hookflash.observability.call_observers import CallObserverFactory
from hookflash.store.store import Store
from tests.support.stored_calls import FakeCall


async def main():
    async with Store() as store, CallObserverFactory(store, App()) as recorder:
        FakeCall(recorder, call_id="over").emit_turn("goodbye").end()
        call = FakeCall(recorder, call_id="going")
        for turn in itertools.count(1):
            call.emit(UserEvent(f"turn {turn}"))
            call.record.recording.add_inbound_audio(b"\x01\x01" * 320)
            print(turn, flush=True)
            await asyncio.sleep(0.02)


if __name__ == "__main__":
    asyncio.run(main())
