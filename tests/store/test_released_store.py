"""A store that commit 6fdfed3 wrote opens whole."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from hookflash.store.history import get_call_record
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from hookflash.testing import ScriptedCall
from tests.support.released_store_project import create_app

DUMP_PATH = Path(__file__).with_name("fixtures") / "schema_0002.sql"


@pytest.fixture
async def released_store(tmp_path):
    with closing(sqlite3.connect(tmp_path / "released.db")) as connection:
        connection.executescript(DUMP_PATH.read_text())
    async with Store(StoreSettings(database_url=f"sqlite:///{tmp_path / 'released.db'}")) as store:
        yield store


async def test_calls_keep_all_their_events(released_store):
    records = [
        await released_store.read(lambda connection, call_id=call_id: get_call_record(connection, call_id))
        for call_id in ("call-open", "call-ended")
    ]
    events = [event for record in records for event in record["events"]]
    assert len(events) == DUMP_PATH.read_text().count('INSERT INTO "events"')
    assert "From 1111 to 2222." in str(records[1])


@pytest.mark.parametrize("is_reordered", [False, True])
async def test_thread_resumes_with_its_stack_fields_state_and_history(released_store, is_reordered):
    options = {"voice": False, "thread_id": "open", "checkpoints": released_store.checkpoints}
    async with ScriptedCall(create_app(is_reordered=is_reordered), **options) as call:
        await call.settle()
        assert call.session.state.verified
        assert "March third 2030" in [message.text_content for message in call.session.history.messages()]
        await call.say("April fourth 2030")
        assert call.said() == ["Welcome back.", "Day?", "From 1111 to 2222."]
        assert call.session.fields["day"] == date(2030, 4, 4)


async def test_thread_of_an_ended_call_starts_anew(released_store):
    options = {"voice": False, "thread_id": "ended", "checkpoints": released_store.checkpoints}
    async with ScriptedCall(create_app(), **options) as call:
        await call.settle()
        assert call.said() == ["Number?"] and not call.session.state.verified
