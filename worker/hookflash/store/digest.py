"""Tokens and thread IDs are credentials, so only their hashes are stored."""

import hashlib


def hash_secret(secret: str) -> str:
    """Return the SHA-256 of `secret`. A slow hash is unnecessary because the secrets are long and random."""
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()
