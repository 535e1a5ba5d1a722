"""The baresip runtime, and workarounds for its bugs. They use private names, so its version is pinned."""

import atexit
import errno
import logging
import socket
from collections.abc import Callable
from typing import Self, TypeVar

from baresip import BaresipError, Call, Runtime, StackEvent, UserAgent

from hookflash.graph.errors import AuthorError
from hookflash.lines.sip.settings import ListenAddress, SipSettings
from hookflash.lines.sip.stack_settings import build_stack_config

T = TypeVar("T")

_native_log = logging.getLogger("baresip.native")
_EARLY_PACKET_MESSAGE = "invalid ts_arrive"  # harmless: RTP arrived before the decoder was ready


class SipStack:
    def __init__(self, address: ListenAddress, settings: SipSettings, headers: tuple[str, ...]) -> None:
        self.runtime = Runtime()
        self._address = address
        self._config = build_stack_config(address, settings, headers)
        self._secrets = [s.get_secret_value() for s in (settings.secret, settings.trunk_password) if s]
        self._is_safe_to_close = True

    async def __aenter__(self) -> Self:
        _native_log.addFilter(self._filter_log_record)
        try:
            await self.runtime.start(self._config)
            if not _is_address_in_use(self._address):  # baresip starts even if it has bound no socket
                await self.runtime.close()
                raise BaresipError("no network interface has that address")
        except BaresipError as error:
            _native_log.removeFilter(self._filter_log_record)
            raise AuthorError(f"cannot listen for SIP on {self._address}: {error}") from error
        return self

    async def __aexit__(self, *exception: object) -> None:
        if not self._is_safe_to_close:
            atexit.unregister(self.runtime._forced_teardown)
            return
        await self.runtime.close()
        _native_log.removeFilter(self._filter_log_record)

    async def invite(self, agent: UserAgent, uri: str, wrap_call: Callable[[Call], T]) -> T:
        """Send an INVITE, and return `wrap_call(call)`, which receives every event of the call.

        The library drops events that arrive before it has built the `Call`. On a busy event loop they include
        an immediate 200 or 486, so they are recorded and replayed.
        """
        missed_events: list[StackEvent] = []
        self.runtime.subscribe(missed_events.append)
        try:
            call = await agent.dial(uri)
        except BaresipError as error:
            # After an INVITE fails to send, the library frees its call twice on close,
            # so the runtime must stay open until the process exits.
            if type(error) is BaresipError:
                self._is_safe_to_close = False
            raise
        finally:
            self.runtime.unsubscribe(missed_events.append)
        wrapped_call = wrap_call(call)
        for event in missed_events:
            call._on_stack_event(event)
        return wrapped_call

    def _filter_log_record(self, record: logging.LogRecord) -> bool:
        """Mask secrets, because baresip's messages quote URIs and account lines."""
        message = record.getMessage()
        if _EARLY_PACKET_MESSAGE in message:
            return False
        for secret in self._secrets:
            message = message.replace(secret, "***")
        record.msg, record.args = message, ()
        return True


def _is_address_in_use(address: ListenAddress) -> bool:
    family = socket.AF_INET6 if address.ip.version == 6 else socket.AF_INET
    with socket.socket(family, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind((str(address.ip), address.port))
        except OSError as error:
            return error.errno == errno.EADDRINUSE
    return False
