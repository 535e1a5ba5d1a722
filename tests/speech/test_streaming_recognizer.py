"""Faults of a streaming STT neither lose nor duplicate words."""

import asyncio
from contextlib import asynccontextmanager
from itertools import pairwise
from types import SimpleNamespace

import aiohttp
import pytest
from livekit.agents import APIConnectionError, LanguageCode, stt
from livekit.agents.types import TimedString
from yarl import URL

from hookflash import Agent, ProviderError
from hookflash.audio.format import BYTES_PER_SECOND
from hookflash.speech.recognizers import open_recognizer
from hookflash.speech.stt_turn_detection import detects_end_of_turn
from hookflash.tasks import TaskSet, now
from hookflash.testing import ScriptedCall, ScriptedLLM, ScriptedSTT, sound, virtual_time
from tests.support.factories import get_history_texts

INTERIM = stt.SpeechEventType.INTERIM_TRANSCRIPT
PREFLIGHT = stt.SpeechEventType.PREFLIGHT_TRANSCRIPT
FINAL = stt.SpeechEventType.FINAL_TRANSCRIPT
END = stt.SpeechEventType.END_OF_SPEECH
FRAME_BYTES = BYTES_PER_SECOND // 50


class QueuedSTT(ScriptedSTT):
    """Ignores the audio, and emits or raises what the test puts in `events`."""

    def __init__(self, **options):
        super().__init__(streaming=True, **options)
        self.events = asyncio.Queue()
        self.open_times = []

    def stream(self, *, conn_options, **_):
        model = self

        class Stream(stt.RecognizeStream):
            async def _run(self):
                model.open_times.append(now())
                model.raise_scripted_failure()
                while not isinstance(event := await model.events.get(), Exception):
                    self._event_ch.send_nowait(event)
                raise event

        return Stream(stt=self, conn_options=conn_options)

    async def send(self, event_type, text="", start_time=None):
        words = start_time and [
            TimedString(word, start_time + index / 4, start_time + (index + 1) / 4)
            for index, word in enumerate(text.split())
        ]
        data = stt.SpeechData(LanguageCode("en"), text, words=words)
        self.events.put_nowait(stt.SpeechEvent(event_type, alternatives=[data]))
        await asyncio.sleep(0.01)


class Driver:
    """Calls a recognizer in the same order as `AudioRecognition`."""

    def __init__(self, model, tasks):
        self.failures = []
        self.late_word_count = 0
        self.recognizer = open_recognizer(
            model,
            tasks,
            on_interim=lambda _: None,
            on_late_words=self.count_late_words,
            on_failure=self.failures.append,
        )

    def count_late_words(self):
        self.late_word_count += 1

    async def send_audio(self, pcm):
        for index in range(0, len(pcm), FRAME_BYTES):
            self.recognizer.push_audio(pcm[index : index + FRAME_BYTES], True)
            await asyncio.sleep(0.02)

    async def speak(self, text):
        self.recognizer.resume()
        await self.send_audio(sound.spoken(text) + bytes(FRAME_BYTES))
        self.recognizer.pause()
        await self.send_audio(bytes(FRAME_BYTES))

    async def commit_turn(self):
        text = await self.recognizer.get_transcript()
        self.recognizer.commit()
        return text


@asynccontextmanager
async def open_driver(model):
    crashes = []
    tasks = TaskSet(crashes.append)
    driver = Driver(model, tasks)
    await asyncio.sleep(0.01)
    try:
        yield driver
    finally:
        driver.recognizer.close()
        await tasks.aclose()
    assert not crashes


@pytest.mark.parametrize(
    "fault", ["no_final", "empty_final", "preflight", "disconnect", ("late_final", "reformatted_final")]
)
@pytest.mark.parametrize("second_turn", ["do not cancel my order", "it is four zero seven one"])
@virtual_time
async def test_fault_changes_neither_its_turn_nor_the_next(fault, second_turn):
    model = ScriptedSTT(faults=[fault])
    async with ScriptedCall(Agent("desk"), llm=ScriptedLLM(otherwise="Right."), stt=model) as call:
        await call.say("it is four zero seven one")
        await call.stay_silent(3)
        await call.say(second_turn)
        first_turn, *later_turns = get_history_texts(call, "user")
        assert first_turn in ("it is four zero seven one", "It is 4071.")
        assert later_turns == [second_turn]


@pytest.mark.parametrize("fault", ["no_final", "empty_final", "late_final", "disconnect"])
@virtual_time
async def test_fault_at_a_pause_keeps_the_words_before_it(fault):
    async with open_driver(ScriptedSTT(faults=[fault])) as driver:
        await driver.speak("do not")
        await asyncio.sleep(2.2)
        await driver.speak("cancel my order")
        assert await driver.commit_turn() == "do not cancel my order"


@pytest.mark.parametrize("fault", ["no_final", "empty_final"])
@pytest.mark.parametrize("second_turn", ["four zero seven one", "four zero seven two", "four"])
@virtual_time
async def test_immediate_repetition_or_correction_is_kept(fault, second_turn):
    async with open_driver(ScriptedSTT(faults=[fault])) as driver:
        await driver.speak("four zero seven one")
        await driver.commit_turn()
        await driver.speak(second_turn)
        assert await driver.commit_turn() == second_turn


@pytest.mark.parametrize(
    ("interim", "final", "expected"),
    [
        ("four zero seven one", "4071.", ""),
        ("no", "Now.", ""),
        ("four zero seven one", "4071, not 4072.", "not 4072."),
        ("uh", "do not cancel", "do not cancel"),
    ],
)
@virtual_time
async def test_late_final_adds_only_new_words(interim, final, expected):
    model = QueuedSTT()
    async with open_driver(model) as driver:
        await driver.speak("speech")
        await model.send(INTERIM, interim)
        assert await driver.commit_turn() == interim
        await model.send(FINAL, final)
        assert (driver.late_word_count, await driver.commit_turn()) == (bool(expected), expected)


@pytest.mark.parametrize("gap", [0, 5])
@virtual_time
async def test_final_that_arrives_during_the_next_utterance_is_not_part_of_it(gap):
    model = QueuedSTT()
    async with open_driver(model) as driver:
        await driver.speak("speech")
        await model.send(INTERIM, "yes")
        await driver.commit_turn()
        await asyncio.sleep(gap)
        driver.recognizer.start_utterance(b"")
        await model.send(FINAL, "Yes.")
        driver.recognizer.pause()
        assert await driver.commit_turn() == ""


@pytest.mark.parametrize(("start_time", "expected"), [(1.0, "thanks"), (3.0, "no thanks")])
@virtual_time
async def test_word_times_distinguish_a_continuation_from_a_repetition(start_time, expected):
    model = QueuedSTT()
    async with open_driver(model) as driver:
        await driver.speak("speech")
        await model.send(INTERIM, "no", start_time=1.0)
        await driver.commit_turn()
        await driver.speak("speech")
        await model.send(FINAL, "no thanks", start_time=start_time)
        assert await driver.commit_turn() == expected


@virtual_time
async def test_committed_interim_may_be_finalized_in_two_parts():
    model = QueuedSTT()
    async with open_driver(model) as driver:
        await driver.speak("speech")
        await model.send(INTERIM, "where is my order")
        await driver.commit_turn()
        await model.send(FINAL, "Where is")
        await model.send(FINAL, "my order today?")
        assert await driver.commit_turn() == "today?"


@virtual_time
async def test_late_interim_with_no_final_is_reported():
    model = QueuedSTT()
    async with open_driver(model) as driver:
        await driver.speak("speech")
        assert await driver.commit_turn() == ""
        await model.send(INTERIM, "yes")
        await asyncio.sleep(2)
        assert (driver.late_word_count, await driver.commit_turn()) == (1, "yes")


@virtual_time
async def test_interim_with_no_speech_and_no_final_is_discarded():
    model = QueuedSTT()
    async with open_driver(model) as driver:
        await model.send(INTERIM, "yes")
        await asyncio.sleep(5)
        await driver.speak("speech")
        await model.send(FINAL, "no")
        assert (await driver.commit_turn(), driver.late_word_count) == ("no", 1)


@pytest.mark.parametrize(
    ("preflight", "expected"),
    [
        ("Four zero.", "my invoice is four zero"),
        ("my invoice is four zero seven", "my invoice is four zero seven"),
        ("thank you", "my invoice is four zero thank you"),
    ],
)
@virtual_time
async def test_preflight_never_shortens_the_interim(preflight, expected):
    model = QueuedSTT()
    async with open_driver(model) as driver:
        await driver.speak("speech")
        await model.send(INTERIM, "my invoice is four zero")
        await model.send(PREFLIGHT, preflight)
        assert await driver.recognizer.get_transcript() == expected
        await model.send(FINAL, expected)
        assert await driver.commit_turn() == expected


@virtual_time
async def test_speech_during_an_outage_is_replayed():
    async with open_driver(ScriptedSTT(streaming=True, failures=4)) as driver:
        await driver.speak("do not cancel")
        assert (await driver.commit_turn(), len(driver.failures)) == ("do not cancel", 1)


@virtual_time
async def test_speech_sent_to_a_stalled_stream_is_replayed_when_it_fails():
    model = QueuedSTT()
    async with open_driver(model) as driver:
        await driver.speak("do not cancel")
        assert await driver.commit_turn() == ""
        await driver.send_audio(bytes(2 * BYTES_PER_SECOND))
        model.stream = ScriptedSTT(streaming=True).stream
        model.events.put_nowait(APIConnectionError("dropped"))
        await asyncio.sleep(1)
        assert driver.late_word_count > 0
        assert await driver.commit_turn() == "do not cancel"


@virtual_time
async def test_replay_does_not_repeat_words_that_are_committed_meanwhile():
    async with open_driver(ScriptedSTT(faults=["disconnect"], end_of_turn=0.5)) as driver:
        await driver.speak("pay fifty")
        assert await driver.recognizer.get_transcript() == "pay fifty"
        await driver.send_audio(bytes(BYTES_PER_SECOND))
        driver.recognizer.commit()
        await driver.speak("thanks")
        assert await driver.commit_turn() == "thanks"


@virtual_time
async def test_partial_words_are_not_returned_while_the_stream_is_down():
    model = QueuedSTT()
    async with open_driver(model) as driver:
        driver.recognizer.start_utterance(b"")
        await model.send(INTERIM, "cancel my order")
        model.failures = 100
        model.events.put_nowait(APIConnectionError("dropped"))
        await driver.speak("not today")
        with pytest.raises(ProviderError, match="speech recognition failed"):
            await driver.recognizer.get_transcript()


@virtual_time
async def test_each_outage_is_reported_at_once_and_retried_with_backoff():
    model = QueuedSTT(failures=8)
    async with open_driver(model) as driver:
        assert len(driver.failures) == 1
        await asyncio.sleep(60)
        delays = [later - earlier for earlier, later in pairwise(model.open_times)]
        assert delays == pytest.approx([0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 15], abs=0.01)
        assert len(driver.failures) == 1
        model.events.put_nowait(APIConnectionError("dropped"))
        await asyncio.sleep(0.01)
        assert len(driver.failures) == 2


@virtual_time
async def test_refused_handshake_is_reported_without_the_api_key():
    model = QueuedSTT()
    request = aiohttp.RequestInfo(URL("ws://127.0.0.1/v3/ws"), "GET", {"Authorization": "secret-key"})
    async with open_driver(model) as driver:
        model.events.put_nowait(aiohttp.WSServerHandshakeError(request, (), status=401))
        await asyncio.sleep(0.01)
        [message] = map(str, driver.failures)
        assert "401" in message
        assert "secret-key" not in message


@virtual_time
async def test_speech_ends_a_long_backoff():
    async with open_driver(ScriptedSTT(streaming=True, failures=8)) as driver:
        await asyncio.sleep(26)
        await driver.speak("hello")
        assert await driver.commit_turn() == "hello"


@virtual_time
async def test_open_turn_gives_its_interim_promptly_and_ends_after_the_latest_speech():
    model = QueuedSTT(end_of_turn=1)
    async with open_driver(model) as driver:
        await model.send(END)
        await driver.speak("speech")
        await model.send(INTERIM, "four zero")
        started_at = now()
        assert await driver.recognizer.get_transcript() == "four zero"
        assert now() - started_at <= 0.2
        end_of_turn = asyncio.create_task(driver.recognizer.wait_for_end_of_turn())
        await asyncio.sleep(3)
        await driver.speak("speech")
        await model.send(FINAL, "four zero seven one")
        assert not end_of_turn.done()
        await model.send(END)
        assert end_of_turn.done()
        assert await driver.commit_turn() == "four zero seven one"


@pytest.mark.parametrize("is_streaming", [True, False])
@virtual_time
async def test_silence_based_end_of_speech_ends_no_turn(is_streaming):
    async with open_driver(ScriptedSTT(streaming=is_streaming)) as driver:
        await driver.speak("hello")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(driver.recognizer.wait_for_end_of_turn(), 10)


@pytest.mark.parametrize(
    ("provider", "model", "expected"),
    [
        ("Deepgram", "flux-general-en", True),
        ("Deepgram", "nova-3", False),
        ("AssemblyAI", "universal-streaming-english", True),
        ("livekit", "deepgram/flux-general", True),
        ("unknown", "unknown", False),
    ],
)
def test_turn_detection_is_recognized_by_provider_and_model(provider, model, expected):
    assert detects_end_of_turn(SimpleNamespace(provider=provider, model=model)) is expected


@virtual_time
async def test_a_replayed_segment_with_no_final_is_not_replaced_by_the_next():
    stt = ScriptedSTT(end_of_turn=0.4, faults=["no_final", "disconnect", "no_final"])
    async with ScriptedCall(Agent("desk"), stt=stt) as call:
        await call.settle()
        await call.speak("do not cancel my order")
        await asyncio.sleep(0.75)
        await call.speak("just delay shipping")
        await call.settle()
        text = " ".join(event["text"] for event in call.find("user"))
        assert text == "do not cancel my order just delay shipping"


@pytest.mark.parametrize(
    ("end_of_turn", "faults", "gap"),
    [
        (None, ["late_final", "disconnect"], 1.0),
        (None, ["late_final", "no_final"], 1.0),
        (0.4, ["late_final", "disconnect"], 1.5),
        (0.4, [("late_final", "empty_final"), "disconnect"], 1.0),
        (0.4, [(), "disconnect", "late_final"], 0.5),
    ],
)
@virtual_time
async def test_speech_queued_behind_a_late_final_is_transcribed_once(end_of_turn, faults, gap):
    model = ScriptedSTT(end_of_turn=end_of_turn, faults=faults)
    async with ScriptedCall(Agent("desk"), llm=ScriptedLLM(otherwise="Right."), stt=model) as call:
        await call.speak("wait")
        await asyncio.sleep(gap)
        await call.speak("keep it")
        await call.stay_silent(6)
        assert " ".join(get_history_texts(call, "user")) == "wait keep it"


@virtual_time
async def test_untranscribed_speech_after_committed_words_is_replayed():
    model = QueuedSTT()
    async with open_driver(model) as driver:
        await driver.speak("cancel")
        await model.send(INTERIM, "cancel")
        await driver.speak("not today")
        await model.send(FINAL, "cancel")
        assert await driver.commit_turn() == "cancel"
        model.stream = ScriptedSTT(streaming=True).stream
        model.events.put_nowait(APIConnectionError("dropped"))
        await asyncio.sleep(1)
        assert await driver.commit_turn() == "not today"


@virtual_time
async def test_stalled_replay_keeps_the_words_that_it_has_not_reached():
    model = QueuedSTT()
    async with open_driver(model) as driver:
        await driver.speak("speech")
        await model.send(INTERIM, "cancel my order not today")
        model.events.put_nowait(APIConnectionError("dropped"))
        await asyncio.sleep(0.5)
        await model.send(INTERIM, "cancel my order")
        assert await driver.commit_turn() == "cancel my order not today"


@pytest.mark.parametrize(
    ("fault", "steps"),
    [
        ("disconnect", [("wait a moment", 1.2), ("keep my order", 1.2), ("please", 0)]),
        ("no_final", [("wait there", 0.7), ("keep it", 0.7), ("please", 0)]),
    ],
)
@virtual_time
async def test_backlog_words_are_kept_when_a_short_segment_follows(fault, steps):
    model = ScriptedSTT(end_of_turn=0.4, faults=["late_final", fault])
    async with ScriptedCall(Agent("desk"), llm=ScriptedLLM(otherwise="Right."), stt=model) as call:
        for text, gap in steps:
            await call.speak(text)
            await asyncio.sleep(gap)
        await call.stay_silent(6)
        assert " ".join(get_history_texts(call, "user")) == " ".join(text for text, _ in steps)
