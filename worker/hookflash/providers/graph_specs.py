"""The model specs that a graph's agents use, with defaults and numbered voices resolved."""

from collections.abc import Iterator
from typing import Any

from hookflash.graph.errors import AuthorError
from hookflash.graph.graph import Graph
from hookflash.providers.defaults import LOCAL_INSTALL_COMMAND, get_default_specs
from hookflash.providers.specs import Kind, flatten_spec, parse_spec
from hookflash.providers.voices import resolve_voices

_NO_SPEECH_MODEL_MESSAGE = f"""no STT or TTS model is configured. Do one of these:
  run them on this machine:  {LOCAL_INSTALL_COMMAND}
  use OpenAI:                set OPENAI_API_KEY (and OPENAI_BASE_URL for a compatible server)
  use a livekit plugin:      install it and set HOOKFLASH_STT and HOOKFLASH_TTS to provider/model"""


def list_members(graph: Graph, kind: Kind) -> Iterator[Any]:
    return (member for members in list_specs(graph, kind) for member in members)


def list_specs(graph: Graph, kind: Kind) -> Iterator[list[Any]]:
    """Each agent's model of `kind`, followed by its fallbacks."""
    app_spec = getattr(graph.app, kind) or getattr(get_default_specs(), kind, None)
    for agent in graph.agents.values():
        spec = getattr(agent, kind) or app_spec
        if spec:
            yield resolve_voices(spec, graph.app.tts) if kind == "tts" else flatten_spec(spec)
        elif kind in ("stt", "tts") and not _may_be_realtime(agent.llm or graph.app.llm):
            raise AuthorError(_NO_SPEECH_MODEL_MESSAGE)


def _may_be_realtime(llm: Any) -> bool:
    """Return whether `llm` may be a speech-to-speech model. A factory's result is not known yet."""
    first = flatten_spec(llm or get_default_specs().llm)[0]
    return parse_spec("llm", first).is_realtime if isinstance(first, str) else first is not None


def uses_default(graph: Graph, kind: Kind) -> bool:
    if getattr(graph.app, kind) or not getattr(get_default_specs(), kind):
        return False
    members = (member for agent in graph.agents.values() for member in flatten_spec(getattr(agent, kind)))
    return any(member is None or str(member).startswith("voice:") for member in members)
