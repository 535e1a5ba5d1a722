"""A call's `state` and `userdata`."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from hookflash.graph.agent import Agent
from hookflash.graph.app import App
from hookflash.graph.errors import AuthorError, HandoffError


class StateDict(dict[str, Any]):
    """A mapping whose keys are also attributes, so that tools use it like a pydantic state model."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class UserState:
    def __init__(self, state: BaseModel | StateDict, userdata: Any) -> None:
        self.state = state
        self.userdata = userdata

    def set_userdata(self, userdata: Any) -> None:
        self.userdata = userdata

    def restore_state(self, app: App, saved_values: Mapping[str, Any]) -> None:
        """Merge `saved_values` into the state, skipping those that its model no longer has or accepts."""
        model_fields = getattr(app.state, "model_fields", None)
        known_values = {
            name: value
            for name, value in saved_values.items()
            if model_fields is None or name in model_fields
        }
        with suppress(AuthorError, TypeError):
            self.state = create_state(app, dict(self.state) | known_values)
            return
        for name, value in known_values.items():
            with suppress(
                AuthorError, TypeError
            ):  # a validator may raise TypeError for a value of another type
                self.state = create_state(app, dict(self.state) | {name: value})

    def meets_requirement(self, state_key: str | None) -> bool:
        """Fields do not count, because only code can write to the state."""
        return state_key is None or bool(dict(self.state).get(state_key))

    def check_entry(self, agent: Agent) -> None:
        if not self.meets_requirement(agent.requires):
            raise HandoffError(f"{agent.name} cannot be entered until {agent.requires} is set")


def create_state(app: App, values: Mapping[str, Any]) -> BaseModel | StateDict:
    if not isinstance(app.state, type):
        return StateDict({**copy.deepcopy(dict(app.state or {})), **values})
    model = app.state
    unknown_names = set(values) - set(model.model_fields)
    if unknown_names and model.model_config.get("extra") != "allow":
        raise AuthorError(f"{model.__name__} has no field {', '.join(sorted(unknown_names))}")
    try:
        return model.model_validate(dict(values), by_name=True)
    except ValidationError as error:
        raise AuthorError(
            f"cannot make the call's {model.__name__}: {format_validation_error(error)}"
        ) from None


def format_validation_error(error: ValidationError) -> str:
    """Omit the input values, which may be sensitive."""
    return "; ".join(": ".join([*map(str, detail["loc"][:1]), detail["msg"]]) for detail in error.errors())
