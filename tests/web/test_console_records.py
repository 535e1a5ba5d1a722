"""The record screen's player, export and erasure, in a browser."""

import asyncio
import csv
import json

import pytest
from playwright.async_api import expect

from hookflash.graph.calls import Caller
from hookflash.testing.line import ScriptedLine
from tests.support.browser import get_button
from tests.support.polling import wait_until
from tests.support.web_servers import run_server

pytestmark = [pytest.mark.realtime, pytest.mark.cpu_heavy]

NUMBER = "+14155550100"


@pytest.fixture
async def server(monkeypatch):
    monkeypatch.setenv("HOOKFLASH_RECORD_AUDIO", "true")
    async with run_server() as server:
        yield server


async def record_call(server, number, words):
    line = ScriptedLine(Caller(number))
    async with asyncio.TaskGroup() as group:
        group.create_task(server.host.answer(line))
        await wait_until(lambda: any(notice["event"] == "say" for notice in line.notices))
        line.type(words)
        await wait_until(lambda: any(notice["event"] == "user" for notice in line.notices))
        line.ended("caller_hung_up")
    await server.host.store.flush()


async def download_file(page, name):
    async with page.expect_download() as started:
        await page.get_by_role("link", name=name).click()
    file = await started.value
    return file.suggested_filename, (await file.path()).read_text(encoding="utf-8-sig").splitlines()


async def test_a_supervisor_plays_exports_and_erases_a_callers_calls(server, open_page):
    for number, words in ((NUMBER, "my roof"), (NUMBER, "my door"), ("+12125550199", "my gate")):
        await record_call(server, number, words)
    page = await open_page(await server.create_login_link("sam", "supervisor"))
    await page.get_by_role("link", name="history").click()
    await page.get_by_label("Search calls").fill("roof")
    await expect(page.locator("tr.linked")).to_have_count(1)
    name, lines = await download_file(page, "CSV")
    [row] = csv.DictReader(lines)
    assert name == "calls.csv" and "my roof" in row["transcript"]

    await page.locator("a.whole-row").click()
    await page.locator("audio").evaluate("player => player.play()")
    await page.wait_for_function("() => document.querySelector('audio').ended")
    assert await page.locator("audio").evaluate("player => player.duration") > 0
    name, [line] = await download_file(page, "Export")
    assert (name, json.loads(line)["call"]["number"]) == (f"call-{row['id']}.jsonl", NUMBER)

    await get_button(page, "Erase caller").click()
    await get_button(page.get_by_role("dialog"), "Delete").click()
    await expect(page.get_by_role("alert")).to_have_text("Deleted 2 calls.")
    await expect(page.locator("tr.linked")).to_contain_text("+12125550199")

    [recording] = server.host.store.settings.data_dir.rglob("*.wav")
    recording.unlink()
    await page.locator("a.whole-row").click()
    await page.locator("audio").evaluate("player => void player.play().catch(() => {})")
    await expect(page.get_by_text("The recording is on another worker's disk.")).to_be_visible()
