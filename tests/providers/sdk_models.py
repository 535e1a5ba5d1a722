"""What the installed OpenAI SDK documents about models and voices."""

import inspect
import re
from functools import cache
from typing import get_args

from openai.types import audio_model
from openai.types.audio import speech_model
from openai.types.realtime import realtime_audio_config_output, realtime_session_create_request
from openai.types.shared import chat_model

SOURCE = "\n".join(
    map(inspect.getsource, (audio_model, speech_model, chat_model, realtime_session_create_request))
)


@cache
def list_deprecated_models():
    """Maps a model to its shutdown date. The SDK has these only in docstrings."""
    entries = re.findall(r'- ((?:"[^"]+",? ?)+): Announced shutdown date: ([\d-]+)', " ".join(SOURCE.split()))
    return {model: date for models, date in entries for model in re.findall(r'"([^"]+)"', models)}


def list_realtime_voices():
    return {voice for member in get_args(realtime_audio_config_output.Voice) for voice in get_args(member)}
