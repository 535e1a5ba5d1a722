"""Fake calls that only emit events, and queries for what was stored."""

import asyncio
import sqlite3
import uuid
from contextlib import asynccontextmanager, closing
from functools import partial
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from hookflash.graph.calls import Caller
from hookflash.graph.events import AgentEvent, SayEvent, UserEvent
from hookflash.store import history
from hookflash.store.schema import metadata

on_both_databases = pytest.mark.usefixtures("each_database")


class FakeCall:
    def __init__(self, recorder, number=None, name=None, call_id=None):
        self.id = call_id or uuid.uuid4().hex
        self.line = SimpleNamespace(kind="sip", has_audio=True, caller=Caller(number=number, name=name))
        self._subscribers = []
        self.record = recorder.observe_session(self)

    def subscribe(self, callback):
        self._subscribers.append(callback)
        return partial(self._subscribers.remove, callback)

    def emit(self, *events):
        for event in events:
            for callback in self._subscribers:
                callback(event)
        return self

    def emit_turn(self, words, agent="front_desk"):
        return self.emit(AgentEvent(agent), UserEvent(words), SayEvent("Noted.", agent))

    def end(self):
        self.record.close("hangup")
        return self


async def list_calls(store, **filters):
    await store.flush()
    page = await store.read(partial(history.list_calls, query=history.CallQuery(**filters)))
    return page["calls"]


async def list_call_ids(store, **filters):
    return [call["id"] for call in await list_calls(store, **filters)]


async def get_call_record(store, call_id):
    await store.flush()
    return await store.read(partial(history.get_call_record, call_id=call_id))


async def dump_stored_data(store):
    """Return every row of every table and every byte in the data directory, in lower case."""
    await store.flush()
    rows = await store.read(lambda c: [c.execute(select(table)).all() for table in metadata.sorted_tables])
    return repr([list(map(tuple, table)) for table in rows]).lower() + await read_data_directory(store)


async def read_data_directory(store):
    # In another process: closing a file here would drop this process's SQLite locks on it.
    files = [path for path in store.settings.data_dir.rglob("*") if path.is_file()]
    cat = await asyncio.create_subprocess_exec("cat", "/dev/null", *files, stdout=asyncio.subprocess.PIPE)
    return (await cat.communicate())[0].decode("latin-1").lower()


@asynccontextmanager
async def lock_database(store):
    with closing(sqlite3.connect(store.database.file, timeout=30, check_same_thread=False)) as other:
        await asyncio.to_thread(other.execute, "BEGIN IMMEDIATE")
        yield
