"""The SIP endpoint, which answers and places calls. A process can run one at a time."""

import asyncio
import logging
import socket
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Self

from baresip import BaresipError, Call, RegistrationError, UserAgent

from hookflash.graph.calls import Caller
from hookflash.graph.errors import AuthorError, HookflashError
from hookflash.lines.line import DialResult, Line
from hookflash.lines.sip.audio_stream import FRAME_SECONDS
from hookflash.lines.sip.invite_filter import InviteFilter, InviteRejectedError
from hookflash.lines.sip.line import SipLine
from hookflash.lines.sip.settings import ListenAddress, SipSettings
from hookflash.lines.sip.stack import SipStack
from hookflash.lines.sip.stack_settings import build_direct_account, build_trunk_account, get_trunk_host
from hookflash.lines.sip.uris import build_sip_uri, parse_sip_address
from hookflash.lines.telephony import get_dial_outcome
from hookflash.settings import read_settings
from hookflash.tasks import TaskSet

logger = logging.getLogger(__name__)

_CLOSE_TIMEOUT_SECONDS = 5.0


class SipEndpoint:
    """An async context manager, and a `Dialer`.

    `answer` runs each admitted call to its end. If it raises before it attaches, the caller gets 486.
    """

    def __init__(
        self,
        address: str,
        *,
        answer: Callable[[Line], Awaitable[object]],
        numbers: Iterable[str] = (),
        settings: SipSettings | None = None,
    ) -> None:
        self._address = ListenAddress.parse(address)
        self._settings = settings or read_settings(SipSettings)
        self._invite_filter = InviteFilter(self._address, self._settings, numbers)
        self._answer = answer
        self._stack = SipStack(self._address, self._settings, self._invite_filter.required_headers)
        self._stack.runtime.on_dead = self._on_stack_failure
        self._direct_agents: dict[str, UserAgent] = {}
        self._trunk: UserAgent | None = None
        self._lines: set[SipLine] = set()
        self._has_lines = asyncio.Event()
        self._tasks = TaskSet(_log_task_error)
        self._is_closing = False

    @property
    def uri(self) -> str:
        """The URI of the first number, without the secret."""
        host = socket.gethostname() if self._address.ip.is_unspecified else self._address.host
        return f"sip:{self._settings.numbers[0]}@{host}:{self._address.port}"

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as cleanup:
            await cleanup.enter_async_context(self._stack)
            cleanup.callback(asyncio.create_task(self._poll_lines()).cancel)
            cleanup.push_async_callback(self._end_calls)
            await self._create_accounts()
            if self._trunk is not None and self._settings.trunk_register:
                await self._register(self._trunk)
                cleanup.push_async_callback(self._unregister, self._trunk)
            self._cleanup = cleanup.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._is_closing = True
        await self._cleanup.aclose()

    async def dial(self, address: str, *, timeout: float) -> DialResult:
        """Call `address`, which must already be validated. Cancellation stops the ringing."""
        uri = build_sip_uri(address, get_trunk_host(self._settings))
        # A separate task, so that a call that is cancelled during the INVITE can still be hung up.
        invite_task = self._tasks.spawn(self._invite(uri))
        try:
            line = await asyncio.shield(invite_task)
            async with asyncio.timeout(timeout):
                await line.settled.wait()
        except BaresipError as error:
            logger.warning("could not dial: %s", error)
            return DialResult("failed")
        except TimeoutError:
            self._tasks.spawn(line.hang_up("no_answer"))
            return DialResult("no_answer")
        except asyncio.CancelledError:
            self._tasks.spawn(self._stop_ringing(invite_task))
            raise
        if line.end_reason is None:
            return DialResult("answered", line)
        logger.info("an outbound call was not answered: %s", line.close_text)
        status = line.close_text[:3]
        return DialResult(get_dial_outcome(int(status)) if status.isdecimal() else "failed")

    async def _invite(self, uri: str) -> SipLine:
        callee = parse_sip_address(uri)
        # Only a call to the trunk uses the account that has the password.
        trunk = self._trunk if callee.host == self._settings.trunk else None
        agent = trunk or self._direct_agents[self._settings.numbers[0]]
        return await self._stack.invite(
            agent, uri, lambda call: self._add_line(call, Caller(number=callee.user), callee.host)
        )

    async def _stop_ringing(self, invite_task: Awaitable[SipLine]) -> None:
        with suppress(BaresipError):
            await (await invite_task).hang_up("cancelled")

    async def _create_accounts(self) -> None:
        """Create one account for each number, so that baresip answers 404 for any other."""
        if self._settings.trunk is not None:
            self._trunk = await self._create_account(build_trunk_account(self._settings), None)
        for alias, number in self._invite_filter.numbers.items():
            account = build_direct_account(alias, self._address, self._settings)
            self._direct_agents[alias] = await self._create_account(account, number)

    async def _create_account(self, account: str, number: str | None) -> UserAgent:
        # Accepting a REFER would let a caller make the endpoint dial any destination.
        agent = await UserAgent.create(self._stack.runtime, account, transfer_policy="reject")
        agent.on_incoming(partial(self._on_incoming, number))
        return agent

    async def _register(self, trunk: UserAgent) -> None:
        try:
            await trunk.register()
        except RegistrationError as error:
            raise AuthorError(
                f"{self._settings.trunk}: {error}. Check HOOKFLASH_SIP_TRUNK, _TRUNK_USER and _TRUNK_PASSWORD"
            ) from error

    async def _unregister(self, trunk: UserAgent) -> None:
        with suppress(BaresipError):  # the library logs it, and the registration expires by itself
            await trunk.unregister(timeout=2)

    def _on_incoming(self, number: str | None, call: Call) -> None:
        try:
            caller = self._invite_filter.admit(number, call.headers)
        except InviteRejectedError as error:
            logger.warning("refused a SIP call: %s", error)
            self._tasks.spawn(self._reject_call(call))
        else:
            self._tasks.spawn(
                self._run_call(self._add_line(call, caller, parse_sip_address(call.peer or "").host))
            )

    async def _reject_call(self, call: Call) -> None:
        with suppress(BaresipError):
            await call.reject()

    async def _run_call(self, line: SipLine) -> None:
        try:
            if line.end_reason is None and not self._is_closing:
                await self._answer(line)
        except HookflashError as error:
            logger.warning("refused a SIP call: %s", error)
        except Exception:
            logger.exception("a SIP call failed")
        finally:
            await line.hang_up("closed")  # 486, if it was never answered

    def _add_line(self, call: Call, caller: Caller, remote_host: str | None) -> SipLine:
        line = SipLine(call, caller, self._settings, get_trunk_host(self._settings) or remote_host)
        self._lines.add(line)
        self._has_lines.set()
        return line

    async def _poll_lines(self) -> None:
        """Poll all lines from one timer, which stops while there are no calls."""
        next_poll_at = 0.0
        while await self._has_lines.wait():
            now = time.monotonic()
            for line in tuple(self._lines):
                self._poll_line(line, now)
            if not self._lines:
                self._has_lines.clear()
            next_poll_at = max(next_poll_at + FRAME_SECONDS, now + FRAME_SECONDS / 2)
            await asyncio.sleep(next_poll_at - time.monotonic())

    def _poll_line(self, line: SipLine, now: float) -> None:
        if line.end_reason is not None:
            self._lines.discard(line)
        elif line.has_timed_out(now):
            self._tasks.spawn(line.hang_up("timeout"))
        else:
            try:
                line.poll(now)
            except Exception:
                logger.exception("processing a SIP call's audio failed")  # the other calls continue
                self._tasks.spawn(line.hang_up("error"))

    def _on_stack_failure(self) -> None:
        for line in tuple(self._lines):
            line.ended("error")

    async def _end_calls(self) -> None:
        await asyncio.gather(*(line.hang_up("shutdown") for line in self._lines))
        await self._tasks.wait_finished(_CLOSE_TIMEOUT_SECONDS)


def _log_task_error(error: BaseException) -> None:
    if not isinstance(error, BaresipError):  # `dial` reports a failed INVITE
        logger.error("a SIP task failed", exc_info=error)
