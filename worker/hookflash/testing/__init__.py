"""Scripted models, a caller and assertions, for testing agents."""

from hookflash.testing.call import ScriptedCall
from hookflash.testing.clock import VirtualTimeLoop, virtual_time
from hookflash.testing.line import ScriptedLine
from hookflash.testing.scripted_audio import ScriptedTTS, ScriptedVAD
from hookflash.testing.scripted_llm import Prompt, Reply, ScriptedLLM, tool_call
from hookflash.testing.scripted_stt import ScriptedSTT
from hookflash.testing.transcript import Transcript

__all__ = [
    "Prompt",
    "Reply",
    "ScriptedCall",
    "ScriptedLLM",
    "ScriptedLine",
    "ScriptedSTT",
    "ScriptedTTS",
    "ScriptedVAD",
    "Transcript",
    "VirtualTimeLoop",
    "tool_call",
    "virtual_time",
]
