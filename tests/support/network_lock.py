"""A lock between test processes for the host's network interfaces.

Chromium aborts its requests with ERR_NETWORK_CHANGED when an interface is added or removed.
"""

import fcntl
from contextlib import contextmanager


@contextmanager
def lock_network_interfaces(*, exclusive):
    """Block until the lock is free. Browsers hold it shared; code that changes interfaces, exclusively."""
    with open(__file__) as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)
        yield
