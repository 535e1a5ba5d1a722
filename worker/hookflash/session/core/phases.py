"""The phases of a call, and the state machine that makes every change of phase."""

from enum import Enum, auto

from hookflash.tasks import StateCondition


class Phase(Enum):
    NEW = auto()
    SWAPPING = auto()
    """Hooks are running. User turns wait, and queued speech continues to play."""
    ACTIVE = auto()
    LEAVING = auto()
    """An announcement plays before a hold or a transfer. No agent replies."""
    HELD = auto()
    ENDING = auto()
    """The goodbye plays."""
    CLOSING = auto()
    CLOSED = auto()


_NEXT_PHASES = {
    Phase.NEW: {Phase.SWAPPING, Phase.CLOSING},
    Phase.SWAPPING: {Phase.ACTIVE, Phase.CLOSING},
    Phase.ACTIVE: {Phase.SWAPPING, Phase.LEAVING, Phase.ENDING, Phase.CLOSING},
    Phase.LEAVING: {Phase.HELD, Phase.ACTIVE, Phase.CLOSING},
    Phase.HELD: {Phase.ACTIVE, Phase.CLOSING},
    Phase.ENDING: {Phase.CLOSING},
    Phase.CLOSING: {Phase.CLOSED},
    Phase.CLOSED: set(),
}


class PhaseMachine:
    def __init__(self, changes: StateCondition) -> None:
        self._changes = changes
        self._phase = Phase.NEW

    @property
    def phase(self) -> Phase:
        return self._phase

    @property
    def is_closing(self) -> bool:
        return self._phase in (Phase.CLOSING, Phase.CLOSED)

    @property
    def is_conversing(self) -> bool:
        return self._phase in (Phase.ACTIVE, Phase.SWAPPING)

    @property
    def is_holding(self) -> bool:
        return self._phase in (Phase.LEAVING, Phase.HELD)

    @property
    def is_audio_suspended(self) -> bool:
        return self._phase is Phase.HELD or self.is_closing

    @property
    def accepts_transitions(self) -> bool:
        return self.is_conversing or self._phase is Phase.NEW

    def transition_to(self, phase: Phase) -> bool:
        """Return False, and change nothing, if `phase` cannot follow the current phase."""
        if phase not in _NEXT_PHASES[self._phase]:
            return False
        self._phase = phase
        self._changes.notify()
        return True
