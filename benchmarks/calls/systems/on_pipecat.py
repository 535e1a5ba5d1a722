"""The agents on Pipecat Flows, whose own transport paces its audio. $TUNING is `tuned` or `default`."""

import os
import sys

import uvicorn
from fastapi import FastAPI, WebSocket
from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VADParams
from pipecat.flows import FlowManager, NodeConfig
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators import llm_response_universal as aggregators
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.serializers.base_serializer import FrameSerializer
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner

from benchmarks.calls import utterances
from benchmarks.calls.synthesis import SAMPLE_RATE
from benchmarks.calls.systems.pipecat_streaming_stt import StreamingSTT

PROVIDER = {"base_url": os.environ["OPENAI_BASE_URL"], "api_key": os.environ["OPENAI_API_KEY"]}

server = FastAPI()


class RawAudio(FrameSerializer):
    async def deserialize(self, data: bytes) -> frames.Frame:
        return frames.InputAudioRawFrame(data, SAMPLE_RATE, 1)

    async def serialize(self, frame: frames.Frame) -> bytes | None:
        return frame.audio if isinstance(frame, frames.OutputAudioRawFrame) else None


def build_turn_handling() -> aggregators.LLMUserAggregatorParams:
    if os.environ["TUNING"] == "default":
        return aggregators.LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer())
    without_turn_model = SpeechTimeoutUserTurnStopStrategy(user_speech_timeout=0.05)
    return aggregators.LLMUserAggregatorParams(
        vad_analyzer=SileroVADAnalyzer(params=VADParams(start_secs=0.12, min_volume=0.4)),
        user_turn_strategies=UserTurnStrategies(stop=[without_turn_model]),
    )


async def transfer_to_billing(flow_manager: FlowManager, announce: bool) -> tuple[None, NodeConfig]:
    """Pass the call to whoever deals with payments.

    Args:
        announce: Whether to tell the caller first.
    """
    announcement = [frames.TTSSpeakFrame(utterances.ANNOUNCEMENT)] if announce else []
    new_voice = frames.TTSUpdateSettingsFrame(delta=OpenAITTSService.Settings(voice=utterances.BILLING_VOICE))
    await flow_manager.worker.queue_frames([*announcement, new_voice])
    task = {"role": "developer", "content": utterances.OPENING}
    return None, NodeConfig(role_message=utterances.BILLING, task_messages=[task], functions=[])


@server.websocket("/call")
async def handle_call(socket: WebSocket) -> None:
    await socket.accept()
    transport = FastAPIWebsocketTransport(
        socket,
        FastAPIWebsocketParams(
            serializer=RawAudio(),
            audio_in_enabled=True,
            audio_out_enabled=True,
            audio_out_sample_rate=SAMPLE_RATE,
        ),
    )
    voice = OpenAITTSService.Settings(model="tts-1", voice=utterances.FRONT_DESK_VOICE)
    stt = StreamingSTT() if os.environ["STT"] == "streaming" else OpenAISTTService(**PROVIDER)
    llm = OpenAILLMService(**PROVIDER)
    tts = OpenAITTSService(**PROVIDER, settings=voice, sample_rate=24_000)
    history = aggregators.LLMContextAggregatorPair(LLMContext(), user_params=build_turn_handling())
    pipeline = Pipeline(
        [transport.input(), stt, history.user(), llm, tts, transport.output(), history.assistant()]
    )
    worker = PipelineWorker(
        pipeline, params=PipelineParams(audio_in_sample_rate=SAMPLE_RATE), enable_rtvi=False
    )
    flow = FlowManager(worker=worker, llm=llm, context_aggregator=history)

    async def greet(*_: object) -> None:
        await worker.queue_frame(frames.TTSSpeakFrame(utterances.GREETING))
        await flow.initialize(
            NodeConfig(
                role_message=utterances.FRONT_DESK,
                task_messages=[],
                functions=[transfer_to_billing],
                respond_immediately=False,
            )
        )

    async def hang_up(*_: object) -> None:
        await worker.cancel()

    transport.add_event_handler("on_client_connected", greet)
    transport.add_event_handler("on_client_disconnected", hang_up)
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


if __name__ == "__main__":
    logger.configure(handlers=[{"sink": sys.stderr, "level": "WARNING"}])
    uvicorn.run(server, host="127.0.0.1", port=int(os.environ["PORT"]), log_level="warning")
