"""Records a finished tool call, masked, in the history and as an event."""

import json
from dataclasses import dataclass

from livekit.agents import llm
from pydantic_core import to_json

from hookflash.graph.events import ToolEvent
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.history import ChatHistory
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.transitions import HandoffRequest
from hookflash.session.tools.invocation import ToolInvocation

ACKNOWLEDGEMENT_OUTPUT = "OK."
"""The output of a tool that only changed the dialog state or requested a handoff."""
_MAX_OUTPUT_LENGTH = 20_000


@dataclass(frozen=True, kw_only=True)
class ToolResultRecorder:
    history: ChatHistory
    stack: ActivationStack
    masker: SensitiveValueMasker
    events: EventBus

    def record_result(self, invocation: ToolInvocation) -> None:
        activation, function_call = invocation.run.activation, invocation.run.function_call
        self.masker.register_values(activation.dialog_state)
        try:
            arguments = self.masker.mask_data(json.loads(function_call.arguments))
        except ValueError:
            arguments = {}
        output = self.masker.mask_text(invocation.error or self._format_output(invocation))[
            :_MAX_OUTPUT_LENGTH
        ]
        is_error = invocation.error is not None
        self.history.add_tool_result(
            activation.view,
            [live.view for live in self.stack.activations],
            function_call.model_copy(update={"arguments": json.dumps(arguments)}),
            llm.FunctionCallOutput(
                name=invocation.name, call_id=function_call.call_id, output=output, is_error=is_error
            ),
        )
        duration_ms = round(1000 * invocation.duration_seconds)
        self.events.emit_event(
            ToolEvent(activation.agent.name, invocation.name, arguments, output, is_error, duration_ms)
        )

    def _format_output(self, invocation: ToolInvocation) -> str:
        transition, value = invocation.run.requested_transition, invocation.value
        if isinstance(transition, HandoffRequest) and transition.returns is not None:
            return transition.returns
        if value is None:
            return (
                ACKNOWLEDGEMENT_OUTPUT
                if isinstance(transition, HandoffRequest) or invocation.is_builtin
                else "Done."
            )
        return (
            value if isinstance(value, str) else to_json(self.masker.mask_data(value), fallback=str).decode()
        )
