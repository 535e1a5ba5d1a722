"""The entered activations: the active one, and the parents that wait for it."""

from collections.abc import Sequence

from hookflash.session.core.activation import Activation


class ActivationStack:
    def __init__(self, initial: Activation, base_depth: int) -> None:
        """`base_depth` is the nesting depth of a delegate's session, or else 0."""
        self._active = initial
        self._base_depth = base_depth
        self._activations: list[Activation] = []
        self._path: list[str] = []

    @property
    def active(self) -> Activation:
        """During a handoff this may have exited, or may not have been pushed yet."""
        return self._active

    @property
    def activations(self) -> Sequence[Activation]:
        return self._activations

    @property
    def path(self) -> Sequence[str]:
        """The name of each agent that has become active, in order."""
        return self._path

    @property
    def depth(self) -> int:
        return self._base_depth + len(self._activations)

    def push(self, activation: Activation) -> None:
        self._activations.append(activation)

    def remove(self, activation: Activation) -> None:
        self._activations.remove(activation)

    def set_active(self, activation: Activation) -> None:
        self._active = activation
        self._path.append(activation.agent.name)
