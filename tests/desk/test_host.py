import asyncio
import time

import pytest

from hookflash import AuthorError
from hookflash.desk.admission import PROBE_COUNT, EventLoopLagMonitor
from hookflash.desk.host import MIN_CALLS_FOR_OVERLOAD, CallHost, CallRefused
from hookflash.store import desk_queries, history
from hookflash.store.workers import remove_dead_workers
from hookflash.testing import virtual_time
from tests.support.host_harness import RecordingLine, create_call_center_app, open_host_harness
from tests.support.polling import wait_until


async def get_refusal_reason(host):
    line = RecordingLine()
    with pytest.raises(CallRefused) as refused:
        await host.answer(line)
    assert line.owner is None and line.end_reason is None
    assert not host.is_accepting and host.load == 1
    return refused.value.reason


@virtual_time
async def test_a_full_host_refuses_all_but_an_admitted_call():
    async with open_host_harness(max_calls=1) as harness:
        first = await harness.place_call()
        assert await get_refusal_reason(harness.host) == "full"
        reserved_call = await harness.place_call(admitted=True)
        await asyncio.gather(first.hang_up(), reserved_call.hang_up())
        assert harness.host.is_accepting


@virtual_time
async def test_lag_refuses_calls_only_when_it_is_steady_and_many_are_live():
    async with open_host_harness() as harness:
        calls = [await harness.place_call(has_audio=False) for _ in range(MIN_CALLS_FOR_OVERLOAD)]
        harness.host.lag_monitor.record_lag(5.0)
        assert harness.host.is_accepting
        for _ in range(PROBE_COUNT):
            harness.host.lag_monitor.record_lag(0.1)
        assert await get_refusal_reason(harness.host) == "overloaded"
        await calls[0].hang_up()
        assert harness.host.lag_monitor.is_lagging and harness.host.is_accepting
        await wait_until(lambda: not harness.host.lag_monitor.is_lagging)


@pytest.mark.realtime
async def test_the_lag_monitor_detects_a_blocked_event_loop(monkeypatch):
    monkeypatch.setattr("hookflash.desk.admission.PROBE_INTERVAL_SECONDS", 0.001)
    monitor = EventLoopLagMonitor()
    running = asyncio.create_task(monitor.run())
    for _ in range(4 * PROBE_COUNT):
        if not monitor.is_lagging:
            time.sleep(0.05)  # noqa: ASYNC251
            await asyncio.sleep(0)
    running.cancel()
    assert monitor.is_lagging


@virtual_time
async def test_draining_lets_calls_finish_and_ends_the_rest():
    async with open_host_harness() as harness:
        finishing_call, waiting = await harness.place_call(), await harness.place_queued_call()
        draining = asyncio.create_task(harness.host.drain(10))
        await asyncio.sleep(5)
        assert await get_refusal_reason(harness.host) == "draining"
        await finishing_call.hang_up()
        await draining
        assert (finishing_call.line.end_reason, waiting.line.end_reason) == ("hangup", "shutdown")
        await harness.store.flush()
        assert await harness.store.read(desk_queries.count_calls) == 0


@virtual_time
async def test_a_crash_ends_only_its_own_call():
    class FailingLine(RecordingLine):
        def attach(self, owner):
            raise RuntimeError("broken")

    async with open_host_harness() as harness:
        healthy_call = await harness.place_call()
        for line, options in [
            (FailingLine(), {}),
            (RecordingLine(), {"entry": "nobody"}),
            (RecordingLine(), {"call_id": healthy_call.id}),
        ]:
            await harness.host.answer(line, **options)
            assert line.end_reason == "error"
        assert list(harness.host.calls) == [healthy_call.id]
        await healthy_call.escalate()


@virtual_time
async def test_a_call_with_human_agents_is_recorded_and_leaks_no_task():
    async with open_host_harness() as harness:
        initial_tasks = asyncio.all_tasks()
        call = await harness.place_queued_call()
        dana, supervisor = (
            await harness.join_call(call, "accept", "dana"),
            await harness.join_call(call, "listen", "boss"),
        )
        await harness.perform_action(call, "listen", "eli")
        await dana.say("hello there")
        await wait_until(lambda: call.get_utterances("human:dana"))
        await call.hang_up()
        await asyncio.gather(*harness.tasks)
        assert dana.end_reason == supervisor.end_reason == "call_ended"
        assert asyncio.all_tasks() == initial_tasks
        await harness.store.flush()
        assert "hello there" in str(await harness.store.read(lambda c: history.read_events(c, call.id)))


@virtual_time
async def test_placed_calls_go_only_to_configured_destinations():
    async with open_host_harness(
        create_call_center_app(destinations={"customer": "101", "engaged": "102"})
    ) as harness:
        with pytest.raises(AuthorError, match="--sip"):
            await harness.host.place_call("customer")
        dialer = harness.install_dialer({"101": "picks_up", "102": "busy"})
        with pytest.raises(AuthorError, match="may not be dialled"):
            await harness.host.place_call("+19005550100")
        assert (await harness.host.place_call("engaged")).outcome == "busy"
        assert harness.host.load == 0
        placed = await harness.host.place_call("customer", entry="billing")
        await wait_until(dialer.lines["101"].measure_speech_seconds)
        assert harness.host.calls[placed.call_id].session.agent.name == "billing"
        assert dialer.dialed_addresses == ["102", "101"]


@virtual_time
async def test_a_dead_workers_calls_leave_the_queue(postgres_url):
    async with open_host_harness(url=postgres_url) as harness, open_host_harness(url=postgres_url) as other:
        call, queues = await harness.place_queued_call(), other.host.action_router.queue_service
        await queues.refresh_snapshot()
        assert [card.id for card in queues.snapshot.waiting] == [call.id]
        remove_dead_workers(other.store.database, heartbeat_timeout=0)
        outlook = other.store.database.read(type(queues.snapshot).read)
        assert outlook.waiting == []


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [({"timezone": "Mars/Olympus"}, "Mars"), ({"hours": {"mon": "noon"}}, "noon")],
)
@virtual_time
async def test_bad_hours_are_refused_at_the_start(options, expected_text):
    async with open_host_harness() as harness:
        with pytest.raises(AuthorError, match=expected_text):
            CallHost(create_call_center_app(**options), store=harness.store)
