"""Debian's baresip as a caller that plays a file and records the received audio."""

import asyncio
import wave
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from tests.support.ports import find_free_port

MODULE_DIRECTORY = Path("/usr/lib/baresip/modules")


@asynccontextmanager
async def run_softphone(directory, uri, pcm, *, account="audio_codecs=PCMU", config=""):
    """Yield a function that returns the audio received so far, at the codec's sample rate."""
    directory = directory / "softphone"
    directory.mkdir()
    with wave.open(str(directory / "voice.wav"), "wb") as voice:
        voice.setparams((1, 2, 16_000, 0, "NONE", ""))
        voice.writeframes(pcm)
    modules = ["g711", "g722", "opus", "srtp", "aufile", "aubridge", "sndfile"]
    (directory / "config").write_text(
        f"sip_listen 127.0.0.1:{find_free_port()}\nnet_interface 127.0.0.1\nmodule_path {MODULE_DIRECTORY}\n"
        f"audio_source aufile,{directory}/voice.wav\nausrc_srate 16000\nausrc_channels 1\n"
        f"audio_player aubridge,nowhere\naudio_alert aubridge,alert\nsnd_path {directory}\n{config}\n"
        + "".join(f"module {name}.so\n" for name in modules)
        + "module_app account.so\nmodule_app menu.so\n"
    )
    (directory / "accounts").write_text(f'"Soft Phone" <sip:2001@127.0.0.1>;regint=0;{account}\n')
    with (directory / "log").open("w") as log:
        process = await asyncio.create_subprocess_exec(
            "baresip",
            "-f",
            directory,
            "-e",
            f"/dial {uri}",
            stdin=asyncio.subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )

    def read_received_audio():
        data = b"".join(path.read_bytes()[44:] for path in directory.glob("*-dec.wav"))
        return data[: len(data) // 4 * 4]

    try:
        yield read_received_audio
    finally:
        with suppress(ProcessLookupError):
            process.terminate()  # baresip sends BYE on SIGTERM
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 5)
            process.kill()
        await process.wait()
