"""Masks the log records that any logger creates during a call, including their exceptions."""

import logging
import traceback
import weakref
from contextvars import ContextVar
from functools import cache
from typing import Any

from hookflash.session.core.masking import SensitiveValueMasker

_current_masker: ContextVar[weakref.ref[SensitiveValueMasker] | None] = ContextVar(
    "hookflash_log_masker", default=None
)
"""A weak reference, because a task that outlives the call inherits it."""


def mask_logs_in_current_context(masker: SensitiveValueMasker) -> None:
    """Apply `masker` to the log records of the current task, and of the tasks that it starts from now on."""
    _install_record_factory()
    _current_masker.set(weakref.ref(masker))


@cache
def _install_record_factory() -> None:
    """A filter would not do: a logger's filters are not applied to the records of its child loggers."""
    create_record = logging.getLogRecordFactory()

    def create_masked_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = create_record(*args, **kwargs)
        reference = _current_masker.get()
        if reference is not None and (masker := reference()) is not None:
            _mask_record(record, masker)
        return record

    logging.setLogRecordFactory(create_masked_record)


def _mask_record(record: logging.LogRecord, masker: SensitiveValueMasker) -> None:
    """Leave a record without sensitive text unchanged, so that handlers keep its arguments and exception."""
    try:
        message = record.getMessage()
    except Exception:  # a logging call must not raise for arguments that do not fit its format string
        message = f"{record.msg!r} % {record.args!r}"
    if (masked_message := masker.mask_diagnostic(message)) != message:
        record.msg, record.args = masked_message, ()
    if record.exc_info and record.exc_info[1] is not None:
        exception_text = "".join(traceback.format_exception(record.exc_info[1])).rstrip()
        if (masked_text := masker.mask_diagnostic(exception_text)) != exception_text:
            record.exc_info, record.exc_text = None, masked_text
