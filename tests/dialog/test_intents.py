import asyncio
import dataclasses
import json
import os
import subprocess
import sys
import threading

import pytest

from benchmarks.intents import DEFAULT_DATA_PATH, measure_accuracy
from hookflash.dialog.intent_index import IntentIndex
from hookflash.dialog.intents import IntentMatch, classify_intent, prepare_intent_indexes
from hookflash.graph.intents import Intent
from hookflash.providers.embeddings import load_large_embedder

CHARGES = (
    Intent(
        "billing",
        "Bills, charges and refunds.",
        examples=["My bill has a mistake on it", "I want a refund", "Why has the price gone up"],
    ),
)
PERSON = (Intent("human", "Asks for a person."),)
DESK = (
    Intent("billing", "Invoices, charges, refunds or ways to pay."),
    Intent("account", "Changes of address, password or profile."),
)
CLAIMS = (
    Intent("auto_claim", "Claims for vehicle collision, damage or theft."),
    Intent("home_claim", "Claims for damage to property, or loss."),
)
SMALL_TALK = [
    "yes",
    "okay",
    "no thanks",
    "Hello?",
    "four zero seven one",
    "I have a question",
    "When do you open?",
]


@pytest.mark.parametrize(
    ("intents", "text", "expected"),
    [
        (CHARGES, "I was charged twice for my subscription last month.", "billing"),
        (CHARGES, "Hi there, how are you? Sorry to bother you. I think I was charged twice.", "billing"),
        (CHARGES, "my internet is down", None),
        (CHARGES, "let me talk to someone", None),
        (PERSON, "let me talk to someone", "human"),
        (PERSON, "Representative!", "human"),
        (PERSON, "I need to speak to a human about my invoice", "human"),
        (PERSON, "I was charged twice and I want it fixed", None),
        (PERSON, "someone hit my car", None),
        (PERSON, "John Smith", None),
        (PERSON, "a table for two people", None),
        (PERSON, "I wanted to talk about my last invoice", None),
        (DESK, "I have a question about my invoice", "billing"),
        (DESK, "I was charged twice", "billing"),
        (DESK, "I moved house", "account"),
        (DESK, "I can't log in", "account"),
        (CLAIMS, "my basement flooded", "home_claim"),
        (CLAIMS, "someone hit my car", "auto_claim"),
    ],
)
async def test_common_requests_are_classified(intents, text, expected):
    match = await classify_intent(text, intents)
    assert match.name == expected
    assert (match.confidence >= 0.5) == (expected is not None)


@pytest.mark.parametrize("intents", [CHARGES, PERSON, DESK, CLAIMS])
async def test_small_talk_is_neither_matched_nor_ambiguous(intents):
    matches = {text: await classify_intent(text, intents) for text in SMALL_TALK}
    assert [text for text, match in matches.items() if match.name or match.ambiguous_intents] == []


async def test_ambiguous_request_lists_candidate_intents():
    match = await classify_intent("I want to file a claim", (*DESK, *CLAIMS))
    assert match.name is None
    assert sorted(match.ambiguous_intents) == ["auto_claim", "home_claim"]


async def test_duplicate_intent_is_not_ambiguous():
    assert (await classify_intent("I want a refund", (*CHARGES, *CHARGES))).name == "billing"


@pytest.mark.parametrize(
    ("intent", "text"),
    [
        (Intent("hours", "Opening hours."), "When do you open?"),
        (Intent("weather", "Forecasts."), "what's the weather like tomorrow"),
    ],
)
async def test_declared_intent_overrides_builtin_topic(intent, text):
    assert (await classify_intent(text, (*DESK, intent))).name == intent.name


async def test_empty_text_or_intent_list_has_no_match():
    await prepare_intent_indexes(())
    assert (
        await classify_intent("I want a refund", ())
        == await classify_intent(" ... ", CHARGES)
        == IntentMatch()
    )


async def test_index_is_shared_across_event_loops():
    def classify_on_new_loop():
        return asyncio.run(classify_intent("I want my money back", CHARGES)).name

    assert (
        await asyncio.gather(*(asyncio.to_thread(classify_on_new_loop) for _ in range(4))) == ["billing"] * 4
    )


async def test_building_an_index_does_not_delay_other_calls(monkeypatch):
    await classify_intent("I want a refund", CHARGES)
    is_building, may_finish = threading.Event(), threading.Event()

    def build_slowly(intents, model):
        is_building.set()
        assert may_finish.wait(30)
        return IntentIndex(intents, model)

    monkeypatch.setattr("hookflash.dialog.intents.IntentIndex", build_slowly)
    new_call = asyncio.create_task(classify_intent("I lost my luggage", (Intent("lost_luggage"),)))
    await asyncio.to_thread(is_building.wait, 30)
    equal_intents = tuple(dataclasses.replace(intent) for intent in CHARGES)
    assert (await classify_intent("I want a refund", equal_intents)).name == "billing"
    may_finish.set()
    assert (await new_call).name == "lost_luggage"


async def test_accuracy_on_the_benchmark_set():
    overall = (await measure_accuracy(json.loads(DEFAULT_DATA_PATH.read_bytes()), examples=True))["all"]
    assert overall["right"] >= 90
    assert overall["wrong"] <= 3
    assert overall["out_of_scope_routed"] <= 3


def test_downloaded_model_loads_without_network():
    asyncio.run(prepare_intent_indexes(PERSON))
    script = """
import sys
connections = []
network = ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, args: event in network and connections.append(args))
from hookflash.providers.embeddings import load_large_embedder, load_small_embedder
print([model().embed(["hello"]).shape for model in (load_small_embedder, load_large_embedder)], connections)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert process.stdout.strip() == "[(1, 384), (1, 768)] []"


def test_converted_model_ranks_paraphrase_and_accepts_long_text():
    request, paraphrase, *unrelated = load_large_embedder().embed(
        ["I want my money back", "please refund me", "my back hurts", "and so on " * 200]
    )
    assert request @ paraphrase > max(request @ embedding for embedding in unrelated) + 0.2


def test_large_model_can_be_disabled():
    script = """
import asyncio
from hookflash import Intent
from hookflash.dialog.intents import classify_intent, prepare_intent_indexes
from hookflash.providers.embeddings import load_large_embedder
claims = (Intent("auto_claim"), Intent("home_claim"))
asyncio.run(prepare_intent_indexes(claims))
print(asyncio.run(classify_intent("a car claim", claims)).name, load_large_embedder.cache_info().misses)
"""
    environment = os.environ | {"HOOKFLASH_LARGE_INTENT_MODEL": "false"}
    process = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert process.stdout.strip() == "auto_claim 0"
