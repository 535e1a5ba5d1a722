"""Intent declarations."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from hookflash.graph.source_location import Declaration


@dataclass(frozen=True, eq=False)
class Intent(Declaration):
    name: str
    description: str = ""
    _: KW_ONLY
    examples: Sequence[str] = ()
    decide: Literal["embedding", "llm"] = "embedding"
    """With `llm`, the LLM checks this intent before any other rule. Use it for safety-critical intents."""
    urgent: bool = False
    """Also match this intent, with the local models only, on hold and in the callback dialog."""

    def __post_init__(self) -> None:
        self._freeze_sequences("examples")

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")
