import asyncio
import json
from functools import partial

import pytest
from typer.testing import CliRunner

from hookflash import AuthorError
from hookflash.cli import calls, users
from hookflash.store.errors import NotFoundError
from hookflash.store.users import find_user_by_token
from tests.support.stored_calls import FakeCall, list_call_ids

pytestmark = pytest.mark.realtime

CONTROL_SEQUENCES = "\x1b]0;title\x07\x1b[2J\x9b31m[bold]x[/]\r\u202e\n   9.99  say  front_desk: forged"


@pytest.fixture(autouse=True)
def temporary_working_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


async def run_command(command, *arguments, **options):
    invoke = partial(CliRunner().invoke, command.app, arguments, color=True, catch_exceptions=False)
    return await asyncio.to_thread(invoke, **options)


async def test_control_sequences_in_caller_text_are_escaped(store, recorder):
    call = FakeCall(recorder, name=CONTROL_SEQUENCES).emit_turn(CONTROL_SEQUENCES)
    await store.flush()
    for arguments in (["list"], ["show", call.id], ["export"], ["export", "--format", "csv"]):
        printed = (await run_command(calls, *arguments)).stdout
        assert "[bold]x[/]" in printed and "live" in printed
        assert printed.removeprefix("\ufeff").replace("\n", "").isprintable()
        assert "\n   9.99" not in printed


async def test_calls_are_listed_exported_and_deleted(store, recorder, tmp_path):
    call = FakeCall(recorder, "+14155550100").emit_turn("my roof").end()
    other = FakeCall(recorder).emit_turn("my door").end()
    await store.flush()

    found = json.loads(
        (await run_command(calls, "list", "-s", "roof", "--since", "2020-01-01", "--json")).stdout
    )
    assert [one["id"] for one in found] == [call.id]
    assert other.id in (await run_command(calls)).stdout
    with pytest.raises(NotFoundError):
        await run_command(calls, "export", "nothing")

    assert (await run_command(calls, "export", call.id, "-o", "out.jsonl")).exit_code == 0
    assert (await run_command(calls, "export", "-o", "out.jsonl")).exit_code == 2
    assert json.loads((tmp_path / "out.jsonl").read_text())["call"]["id"] == call.id

    assert (await run_command(calls, "delete", "--yes")).exit_code == 2
    assert (await run_command(calls, "delete", "--number", "4155550100", input="n\n")).exit_code == 1
    assert len(await list_call_ids(store)) == 2
    assert (
        "Calls deleted: 1" in (await run_command(calls, "delete", "--number", "4155550100", "--yes")).stdout
    )
    assert await list_call_ids(store) == [other.id]


async def test_users_are_managed(store):
    link = (await run_command(users, "add", "dana", "--url", "https://calls.example/")).stdout.strip()
    assert link.startswith("https://calls.example/console#login=")
    assert await store.read(partial(find_user_by_token, token=link.partition("=")[2], kind="link"))

    find_token_user = partial(
        find_user_by_token, token=(await run_command(users, "token", "dana")).stdout.strip(), kind="api"
    )
    assert (await store.read(find_token_user)).role == "agent"
    await run_command(users, "role", "dana", "supervisor")
    assert (await store.read(find_token_user)).role == "supervisor"
    await run_command(users, "revoke", "dana")
    assert await store.read(find_token_user) is None

    await run_command(users, "add", "lee", "--role", "supervisor")
    await run_command(users, "remove", "dana")
    assert (await run_command(users, "list")).stdout.split()[-4:] == ["LOGIN", "lee", "supervisor", "never"]


async def test_only_adding_a_user_creates_a_missing_database(tmp_path, monkeypatch):
    monkeypatch.delenv("HOOKFLASH_DATA_DIR")
    for command in (
        [calls],
        [calls, "export"],
        [calls, "delete", "x", "-y"],
        [users, "list"],
        [users, "link", "x"],
    ):
        with pytest.raises(AuthorError, match="no records here"):
            await run_command(*command)
    assert not list(tmp_path.iterdir())
    await run_command(users, "add", "dana")
    assert "dana" in (await run_command(users, "list")).stdout
