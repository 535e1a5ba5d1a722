"""Rate limiting."""

import time


class TokenBucket:
    """Starts full, and refills at `tokens_per_second` up to `capacity`."""

    def __init__(self, tokens_per_second: float, capacity: float) -> None:
        self._tokens_per_second = tokens_per_second
        self._capacity = capacity
        self._token_count = capacity
        self._updated_at = time.monotonic()

    def try_consume(self, token_count: float = 1) -> bool:
        """Remove `token_count` tokens. Return False, and remove none, if the bucket has fewer."""
        now = time.monotonic()
        self._token_count = min(
            self._capacity, self._token_count + (now - self._updated_at) * self._tokens_per_second
        )
        self._updated_at = now
        if token_count > self._token_count:
            return False
        self._token_count -= token_count
        return True
