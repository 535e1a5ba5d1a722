"""The SIP line against sipp on loopback: CPU per call, turn silence, and growth over 500 calls.

`--recordings DIRECTORY` instead sends recorded answers down a G.711 line and counts the right values.
The directory has WAV files and a `transcripts.tsv` with the columns `file` and `words`.
"""

import argparse
import asyncio
import csv
import gc
import json
import statistics
import tempfile
import time
import wave
from pathlib import Path

import psutil

from hookflash import Agent, App, Complete, Gather
from hookflash.audio.resampler import Resampler
from hookflash.graph.phrases import Phrases
from hookflash.lines.sip.endpoint import SipEndpoint
from hookflash.session.warmup import warm_up
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store
from tests.support.polling import wait_until
from tests.support.ports import find_free_port
from tests.support.sip import scenarios as sip
from tests.support.sip.harness import open_sip_host, synthesize_caller_audio
from tests.support.sip.rtp_endpoint import encode_mu_law
from tests.support.sip.sipp import Sipp
from tests.support.tone_analysis import generate_tone

CONCURRENT_CALLS = 20
TURN_COUNT = 6
GREETING_AGENT = Agent(name="listener", greeting="Hello.")


class EchoLineHandler:
    """Plays a line's inbound audio back to it, with no session."""

    def __init__(self, line):
        self.on_audio = line.play
        self.ended = asyncio.Event()
        line.attach(self)

    def on_hangup(self, reason):
        self.ended.set()


async def measure_cpu_per_call(directory, uri):
    """Percent of one core, over all threads, while every call receives a faint hum."""
    hum = directory / "hum.ulaw"
    hum.write_bytes(encode_mu_law(generate_tone(100, 1, 8000, level=50)))
    stream = sip.run_action(f'rtp_stream="{hum},-1,0"')
    scenario = (
        sip.place_call(body=sip.build_sdp(port="[rtpstream_audio_port]"))
        + stream
        + sip.pause(6500)
        + sip.hang_up()
    )
    async with Sipp(directory) as sipp:
        await sipp.place_call(uri, scenario, "-m", str(CONCURRENT_CALLS))
        await asyncio.sleep(2)
        initial_cpu_seconds, started_at = time.process_time(), time.monotonic()
        await asyncio.sleep(4)
        cpu_fraction = (time.process_time() - initial_cpu_seconds) / (time.monotonic() - started_at)
        await sipp.assert_finished()
    return round(100 * cpu_fraction / CONCURRENT_CALLS, 2)


async def measure_cpu(directory):
    async with SipEndpoint(
        f"127.0.0.1:{find_free_port()}", answer=lambda line: EchoLineHandler(line).ended.wait()
    ) as endpoint:
        line_alone = await measure_cpu_per_call(directory, endpoint.uri)
    async with open_sip_host(GREETING_AGENT) as sip_host:
        await warm_up(sip_host.host.graph)
        return {
            "line_alone": line_alone,
            "with_a_session": await measure_cpu_per_call(directory, sip_host.uri),
        }


async def measure_turn_latency(directory):
    """Times the caller's last loud packet to the reply's first, on the local models."""
    questions = [Gather(f"answer_{turn}", "And the next?", type=bool) for turn in range(TURN_COUNT + 1)]
    yes = await synthesize_caller_audio("That's right.")
    latencies_ms = []
    async with open_sip_host(Agent(name="survey", gather=questions)) as sip_host, Sipp(directory) as sipp:
        await warm_up(sip_host.host.graph)
        events, rtp = await sip_host.receive_call(sipp), sipp.rtp
        for turn in range(TURN_COUNT):
            await wait_until(lambda turn=turn: len(events.get_by_type("say")) > turn)
            await asyncio.sleep(0.3)
            await rtp.send_audio(yes)
            reply_at = await wait_until(
                lambda: next(
                    (timestamp for timestamp in rtp.loud_packet_times if timestamp > rtp.last_loud_send_time),
                    None,
                )
            )
            latencies_ms.append(1000 * (reply_at - rtp.last_loud_send_time))
        session_latencies_ms = [event.total_ms for event in events.get_by_type("timing")]
    return {
        "at_the_handset": round(statistics.median(latencies_ms)),
        "in_the_session": round(statistics.median(session_latencies_ms)),
    }


async def measure_growth(directory):
    """Samples resource usage after 200 warm-up calls and after 500 more. Each has a session and a record."""
    process, samples = psutil.Process(), {}
    scenario = sip.place_call() + sip.pause(80) + sip.hang_up()
    async with (
        Store(StoreSettings(data_dir=directory)) as store,
        open_sip_host(GREETING_AGENT, store=store) as sip_host,
    ):
        await warm_up(sip_host.host.graph)
        for label, calls in (("before", 200), ("after_500_calls", 500)):
            async with Sipp(directory) as sipp:
                sipp.rtp.sending = False
                await sipp.place_call(sip_host.uri, scenario, "-m", str(calls), "-l", "4")
                await sipp.assert_finished(timeout=300)
            await wait_until(lambda: not sip_host.host.calls)
            del sipp
            await asyncio.sleep(1)
            gc.collect()
            samples[label] = {
                "rss_mb": round(process.memory_info().rss / 1e6, 1),
                "threads": process.num_threads(),
                "sockets": len(process.net_connections("all")),
                "files": process.num_fds(),
                "tasks": len(asyncio.all_tasks()),
                "python_objects": len(gc.get_objects()),
            }
    return samples


def parse_expected_value(words):
    """Parses `words` independently of hookflash. "Help" and "repeat" must give no value."""
    if not words.startswith("enter "):
        return {"yes": True, "no": False}.get(words)
    small = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    tens = "twenty thirty forty fifty sixty seventy eighty ninety"
    values = {word: n for n, word in enumerate(f"{small} sixteen seventeen eighteen nineteen".split())}
    values |= {word: 20 + 10 * n for n, word in enumerate(tens.split())} | {"oh": 0}
    groups = []
    for word in words.split()[1:]:
        if word in ("hundred", "thousand"):
            groups[-1] *= 100 if word == "hundred" else 1000
        elif groups and 20 <= groups[-1] <= 90 and groups[-1] % 10 == 0 and 0 < values[word] < 10:
            groups[-1] += values[word]
        else:
            groups.append(values[word])
    return str(sum(groups)) if max(groups) >= 100 else "".join(map(str, groups))


async def send_recording(sip_host, directory, path, words, loss):
    with wave.open(str(path)) as file:
        pcm = Resampler(file.getframerate(), 8000).convert(file.readframes(file.getnframes()))
    async with Sipp(directory, loss=loss, seed=path.name) as sipp:
        events = await sip_host.receive_call(sipp, number="yes_or_no" if words in ("yes", "no") else "digits")
        await events.wait_for_utterance("Go on")
        await sipp.rtp.send_audio(pcm + bytes(16_000))
        reply, *_ = await wait_until(
            lambda: [line.text for line in events.get_by_type("say")[1:] if line.text not in Phrases.filler],
            60,
        )
        await events.session.aclose()
    value = next((event.value for event in events.get_by_type("field")), None)
    transcript = " ".join(event.text for event in events.get_by_type("user"))
    return {"said": words, "heard": transcript, "value": value, "reply": reply}


async def measure_recordings(directory, source):
    with (source / "transcripts.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    done = [Complete(respond="Thank you.")]
    agents = {
        name: Agent(name=name, gather=[Gather("answer", "Go on.", type=kind)], complete=done)
        for name, kind in (("digits", "id"), ("yes_or_no", bool))
    }
    counts = {}
    async with open_sip_host(App(agents["digits"], agents=list(agents.values()), numbers=agents)) as sip_host:
        await warm_up(sip_host.host.graph)
        for name, loss in (("clean", 0), ("5_percent_loss", 0.05)):
            results = []
            for index in range(0, len(rows), 2):
                calls = (
                    send_recording(sip_host, directory, source / row["file"], row["words"], loss)
                    for row in rows[index : index + 2]
                )
                results += await asyncio.gather(*calls)
            missed = [result for result in results if result["value"] != parse_expected_value(result["said"])]
            counts[name] = {
                "recordings": len(results),
                "right": len(results) - len(missed),
                "wrong_value": sum(result["value"] is not None for result in missed),
                "missed": missed,
            }
    return counts


PARTS = {
    "cpu_percent_per_call": measure_cpu,
    "turn_silence_ms": measure_turn_latency,
    "growth": measure_growth,
}


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=Path)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.recordings:
            results = await measure_recordings(Path(name), options.recordings)
        else:
            results = {part: await PARTS[part](Path(name)) for part in PARTS if options.only in (None, part)}
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    asyncio.run(main())
