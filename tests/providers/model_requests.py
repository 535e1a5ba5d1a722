"""Sends one request to each kind of model, in the same way as a session."""

from livekit import rtc
from livekit.agents import APIConnectOptions, llm

NO_RETRY = APIConnectOptions(max_retry=0, timeout=30)
ONE_SECOND_OF_SILENCE = rtc.AudioFrame(bytes(32_000), 16_000, 1, 16_000)


async def transcribe_audio(model, frame=ONE_SECOND_OF_SILENCE):
    return (await model.recognize(frame, conn_options=NO_RETRY)).alternatives[0].text


async def synthesize_text(model, text="Hello."):
    async with model.synthesize(text, conn_options=NO_RETRY) as speech:
        return await speech.collect()


async def generate_reply(model, tools=None):
    chat = llm.ChatContext()
    chat.add_message(role="user", content="Hello.")
    async with model.chat(chat_ctx=chat, tools=tools, conn_options=NO_RETRY) as stream:
        return "".join([chunk.delta.content or "" async for chunk in stream if chunk.delta])


REQUESTS = {"stt": transcribe_audio, "tts": synthesize_text, "llm": generate_reply}
