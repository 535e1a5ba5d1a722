"""The `HOOKFLASH_*` variable names that are valid, and the nearest valid name for a misspelled one."""

import re
from difflib import SequenceMatcher, get_close_matches

PREFIX = "HOOKFLASH_"

# A list, because importing every settings class would slow each command down. A test compares the two.
SETTING_NAMES = frozenset(
    PREFIX + name
    for name in (
        "ALLOWED_HOSTS",
        "ALLOWED_ORIGINS",
        "CALLS_PER_ADDRESS",
        "CALLS_PER_MINUTE",
        "DATABASE_URL",
        "DATA_DIR",
        "DRAIN_SECONDS",
        "LARGE_INTENT_MODEL",
        "LIVEKIT_PUBLIC_URL",
        "LIVEKIT_RETRIES",
        "LIVEKIT_TRUNK_ID",
        "LLM",
        "MAX_CALLS",
        "MAX_CALL_SECONDS",
        "METRICS_TOKEN",
        "NODE_URL",
        "PROJECT",  # read by the Compose files, which also pass it to the container
        "PUBLIC_URL",
        "RECORD_AUDIO",
        "RETENTION_DAYS",
        "SIP_CA_FILE",
        "SIP_CERTIFICATE",
        "SIP_CODECS",
        "SIP_HEADERS",
        "SIP_HOLD_TIMEOUT",
        "SIP_NUMBERS",
        "SIP_RTP_PORTS",
        "SIP_RTP_TIMEOUT",
        "SIP_SECRET",
        "SIP_SRTP",
        "SIP_TRANSFER_TIMEOUT",
        "SIP_TRUNK",
        "SIP_TRUNK_AUTH_USER",
        "SIP_TRUNK_PASSWORD",
        "SIP_TRUNK_REGISTER",
        "SIP_TRUNK_TRANSPORT",
        "SIP_TRUNK_USER",
        "STT",
        "TRANSCRIPTS",
        "TRUSTED_PROXIES",
        "TTS",
        "VOICES",
        "WEBHOOK_SECRET",
        "WEBHOOK_URL",
        "WORKER_TIMEOUT",
    )
)

_SERVICE_LINK_PATTERN = re.compile(
    r"""HOOKFLASH(_\w+)?_(
        SERVICE_HOST= | SERVICE_PORT(_\w+)?=
        | PORT=(tcp|udp|sctp):// | PORT_\d+_(TCP|UDP|SCTP)(_\w+)?=
        | NAME=/ | ENV_\w+=
    )""",
    re.VERBOSE,
)
"""Matches the `NAME=value` pairs that Kubernetes and Docker set for a service named hookflash[-suffix]."""
_MIN_PREFIX_SIMILARITY = 0.85


def is_unknown_setting(name: str, value: str) -> bool:
    """Return whether `name` has the prefix, in any letter case, and nothing reads or injects it."""
    name = name.upper()
    return (
        name.startswith(PREFIX)
        and name not in SETTING_NAMES
        and not _SERVICE_LINK_PATTERN.match(f"{name}={value}")
    )


def has_misspelled_prefix(name: str) -> bool:
    """Return whether `name` begins like a setting, but not with the exact prefix."""
    name = name.upper()
    similarity = SequenceMatcher(None, name[: len(PREFIX)], PREFIX).ratio()
    return not name.startswith(PREFIX) and similarity >= _MIN_PREFIX_SIMILARITY


def find_nearest_setting(name: str) -> str:
    suffixes = [setting.removeprefix(PREFIX) for setting in SETTING_NAMES]
    return PREFIX + get_close_matches(name.upper().removeprefix(PREFIX), suffixes, n=1, cutoff=0)[0]
