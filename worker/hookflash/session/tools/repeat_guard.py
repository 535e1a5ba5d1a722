"""Commits the start of each tool that may have side effects, and refuses unprompted repeats."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from livekit.agents import llm

from hookflash.graph.errors import HookflashError
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.phases import PhaseMachine
from hookflash.session.core.tool_journal import ToolJournal, ToolRecord
from hookflash.session.tools.invocation import ToolInvocation

_DIGEST_LENGTH = 5
"""Hexadecimal digits. A longer digest would reveal arguments that the store must not hold."""


@dataclass(frozen=True, kw_only=True)
class RepeatGuard:
    journal: ToolJournal
    delegate_names: Sequence[str]
    """The delegates that enclose this session, outermost first."""
    masker: SensitiveValueMasker
    phases: PhaseMachine
    events: EventBus

    async def record_start(self, invocation: ToolInvocation) -> ToolRecord | None:
        """Return the committed record. If the tool must not start, fail `invocation` and return None."""
        name, agent_name = invocation.name, invocation.run.activation.agent.name
        digest = self._hash_arguments(invocation)
        if earlier := self.journal.refuse_repeat(name, digest, is_by_llm=not invocation.is_by_rule):
            invocation.fail_as_repeat(_format_refusal(earlier))
            return None
        record = self.journal.add_record(name, digest, (*self.delegate_names, agent_name))
        try:
            await self.journal.commit()
        except Exception as error:
            self.journal.remove_record(record)
            message = f"{name} was not started, because the checkpoint store is unavailable"
            self.events.report_error("tool", HookflashError(f"{message}: {error!r}"), agent_name)
            invocation.fail(f"{message}. It had no effect.")
            return None
        invocation.run.agent_context.set_idempotency_key(record.idempotency_key)
        return record

    def record_outcome(
        self, record: ToolRecord, invocation: ToolInvocation, error: BaseException | None
    ) -> None:
        """A `ToolError` states that the tool had no effect. Any other exception leaves that unknown."""
        if error is None or isinstance(error, llm.StopResponse):
            self.journal.record_success(record)
        elif isinstance(error, llm.ToolError) or not invocation.has_started:
            self.journal.remove_record(record)
        else:
            self.journal.record_unknown_outcome(record, is_reported=not self.phases.is_closing)

    def _hash_arguments(self, invocation: ToolInvocation) -> str:
        try:
            arguments = json.loads(invocation.run.function_call.arguments)
        except ValueError:
            arguments = None
        self.masker.register_values(invocation.run.activation.dialog_state)
        text = json.dumps(self.masker.mask_output_data(arguments), sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_LENGTH]


def _format_refusal(earlier: ToolRecord) -> str:
    if earlier.has_succeeded:
        return (
            f"Not run again: {earlier.tool_name} has already succeeded with these arguments. Tell the caller "
            "so. Call it again only if they then ask you to repeat it."
        )
    return (
        f"Not run again: {earlier.tool_name} was started before the connection was lost, and its outcome is "
        "unknown. Tell the caller so. Call it again only if they then ask you to repeat it."
    )
