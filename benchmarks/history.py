"""How quickly the history is read with many calls stored, and what recording an event costs.

    python -m benchmarks.history [--calls 100000] [--database-url URL of an empty database]

The calls are synthetic: four turns each, in words drawn by Zipf's law. Times cover the query and its
JSON, with the database in the page cache, and leave out HTTP.
"""

import argparse
import asyncio
import itertools
import json
import random
import statistics
import string
import tempfile
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from sqlalchemy import insert

from hookflash.graph.app import App
from hookflash.graph.calls import Caller
from hookflash.graph.events import AgentEvent, SayEvent, TimingEvent, UserEvent
from hookflash.observability.call_observers import CallObserverFactory
from hookflash.store import history
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from hookflash.store.tables import calls, events

TURN_COUNT = 4
BATCH_SIZE = 2_000
FIRST_START = 1_700_000_000.0

generator = random.Random(1)
VOCABULARY = [
    "".join(generator.choices(string.ascii_lowercase, k=generator.randint(3, 9))) for _ in range(20_000)
]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def generate_sentence():
    return " ".join(generator.choices(VOCABULARY, cum_weights=WEIGHTS, k=10))


def get_phone_number(index):
    return f"+1415{2_000_000 + index}"


def add_calls(connection, indexes, worker):
    """Bulk-inserts rows of the shape that a recorded call has."""
    call_rows, event_rows = [], []
    for index in indexes:
        call_id, number, start = (
            f"{generator.getrandbits(128):032x}",
            get_phone_number(index),
            FIRST_START + 30 * index,
        )
        texts = [generate_sentence() for _ in range(2 * TURN_COUNT)]
        for seq, text in enumerate(texts, 1):
            data = {"event": "user" if seq % 2 else "say", "text": text}
            event_rows.append({"call_id": call_id, "seq": seq, "at": start + seq, "data": data})
        words = dict.fromkeys(history.split_words(" ".join([number, *texts])))
        row = {"id": call_id, "worker": worker, "status": "ended", "line": "sip", "words": " ".join(words)}
        row |= {"number": number, "caller_key": number, "started_at": start, "ended_at": start + 60}
        row |= {"path": ["front_desk", "billing"], "turns": TURN_COUNT, "handoffs": 1, "errors": 0}
        call_rows.append(row | {"recorded": False})
    connection.execute(insert(calls), call_rows)
    connection.execute(insert(events), event_rows)


async def measure_median_ms(store, query):
    times = []
    for _ in range(7):
        started = time.perf_counter()
        json.dumps(await store.read(query))
        times.append(time.perf_counter() - started)
    return round(1000 * statistics.median(times), 1)


async def measure_queries(store, call_count):
    def build_page_query(**filters):
        return partial(history.list_calls, query=history.CallQuery(**filters))

    [middle] = (await store.read(build_page_query(number=get_phone_number(call_count // 2))))["calls"]
    queries = {
        "first_page": build_page_query(),
        "middle_page": build_page_query(cursor=f"{middle['startedAt']}_{middle['id']}"),
        "live_calls": build_page_query(status="live"),
        "by_number": build_page_query(number=middle["number"]),
        "search_common_word": build_page_query(q=VOCABULARY[20]),
        "search_rare_word": build_page_query(q=VOCABULARY[-1]),
        "search_no_match": build_page_query(q="nosuchword"),
        "filter_no_match": build_page_query(agent="nobody"),
        "timeline": partial(history.get_timeline, call_id=middle["id"]),
    }
    return {name: await measure_median_ms(store, query) for name, query in queries.items()}


async def measure_recording_cost(store, live_calls=100, turns=10):
    """Processor time of all threads for each event, with metrics on, from the session to the disk."""
    line = SimpleNamespace(kind="sip", has_audio=True, caller=Caller(get_phone_number(0)))
    turn = [
        UserEvent(generate_sentence()),
        TimingEvent("billing", 600, 100, 200, 300),
        SayEvent(generate_sentence(), "billing"),
    ]
    listeners = []

    def subscribe(listener):
        listeners.append(listener)
        return lambda: None

    async with CallObserverFactory(store, App()) as recorder:
        started = time.process_time()
        sessions = (
            SimpleNamespace(id=f"live-{n}", line=line, subscribe=subscribe) for n in range(live_calls)
        )
        records = [recorder.observe_session(session) for session in sessions]
        call_events = [AgentEvent("billing"), *turn * turns]
        for event in call_events:
            for listener in listeners:
                listener(event)
            await store.flush()
        for record in records:
            record.close("hangup")
        await store.flush()
        return round(1e6 * (time.process_time() - started) / (live_calls * len(call_events)))


async def run_benchmark(call_count, database_url):
    with tempfile.TemporaryDirectory() as directory:
        async with Store(StoreSettings(data_dir=Path(directory), database_url=database_url)) as store:
            for first in range(0, call_count, BATCH_SIZE):
                indexes = range(first, min(call_count, first + BATCH_SIZE))
                await store.write(partial(add_calls, indexes=indexes, worker=store.worker_id))
            await store.write(
                lambda connection: connection.exec_driver_sql("ANALYZE") if database_url else None
            )
            return {
                "database": store.database.engine.name,
                "calls": call_count,
                "median_ms": await measure_queries(store, call_count),
                "cpu_us_per_recorded_event": await measure_recording_cost(store),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--database-url")
    options = parser.parse_args()
    print(json.dumps(asyncio.run(run_benchmark(options.calls, options.database_url)), indent=2))
