"""One activation's turn loop: wait for work, read the caller's turns, and act."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from hookflash.graph.errors import AuthorError
from hookflash.session.core.activation import Activation
from hookflash.session.core.protocols import TranscriptSpeculator
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.user_code import UserCodeRunner
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.media.user_activity import UserActivity
from hookflash.session.turn.plan_executor import PlanExecutor
from hookflash.session.turn.prompter import Prompter
from hookflash.session.turn.reader import TurnReader
from hookflash.session.turn.replies import ReplyRunner
from hookflash.tasks import StateCondition, TaskSet

_MAX_DECISIONS_PER_TURN = 64


@dataclass(eq=False, kw_only=True)
class TurnLoop:
    activation: Activation
    prompter: Prompter
    reader: TurnReader
    executor: PlanExecutor
    replies: ReplyRunner
    speculator: TranscriptSpeculator
    activity: UserActivity
    turns: UserTurnQueue
    transitions: TransitionQueue
    user_code: UserCodeRunner
    tasks: TaskSet
    changes: StateCondition
    on_start: Callable[[Activation], Awaitable[None]]
    on_idle: Callable[[], None]
    _task: asyncio.Task[None] | None = field(init=False, default=None)
    _is_working: bool = field(init=False, default=True)
    _decision_count: int = field(init=False, default=0)
    _was_answer: bool = field(init=False, default=False)

    @property
    def is_busy(self) -> bool:
        return self._is_working or self._has_work()

    def start(self) -> None:
        self._task = self.tasks.spawn(self._run())

    def stop(self) -> None:
        if self._task is not None:
            self._task.cancel()

    def start_requested_replies(self) -> None:
        if self.activation.requested_replies:
            self.replies.start_requested_replies(self.activation)

    def _has_work(self) -> bool:
        activation = self.activation
        if not self.transitions.can_take_turn(activation):
            return False
        return bool(
            activation.trigger or activation.requested_replies or self.turns.get_unread_turns(activation)
        )

    async def _run(self) -> None:
        entry_task = self.activation.entry_task
        assert entry_task is not None
        if not entry_task.is_done:
            await entry_task.wait()
            self.user_code.report_hook_failure(entry_task, self.activation.agent.name)
        try:
            await self.on_start(self.activation)
        except Exception as error:
            self.executor.recover_from_error(self.activation, error)
        while True:
            if not self._has_work():
                await self._wait_for_work()
            try:
                await self._take_turn()
            except Exception as error:
                self.executor.recover_from_error(self.activation, error)

    async def _wait_for_work(self) -> None:
        self._is_working = False
        if self.transitions.can_take_turn(self.activation) and not self.activity.has_pending_turn:
            self.speculator.discard_generations()
        self.on_idle()
        self.changes.notify()
        await self.changes.wait_until(self._has_work)
        self._is_working = True

    async def _take_turn(self) -> None:
        activation = self.activation
        while (turns := self.turns.get_unread_turns(activation)) and self.transitions.can_take_turn(
            activation
        ):
            self._decision_count = 0
            was_answer = await self.reader.read_turn(activation, self.prompter, turns[0])
            if was_answer is not None:
                self._was_answer = was_answer
        if not self._has_work():
            return
        trigger = activation.take_trigger()
        self._decision_count += 1
        if self._decision_count > _MAX_DECISIONS_PER_TURN:
            raise AuthorError(
                f"agent {activation.agent.name!r} made more than {_MAX_DECISIONS_PER_TURN} rule decisions "
                "without a user turn; check its rules for a cycle"
            )
        await self.executor.take_turn(activation, self.prompter, trigger, self._was_answer)
