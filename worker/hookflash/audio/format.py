"""The audio format inside hookflash: mono little-endian PCM16. Lines convert to and from it."""

SAMPLE_RATE = 16_000
BYTES_PER_SECOND = 2 * SAMPLE_RATE
