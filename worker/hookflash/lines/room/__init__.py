"""LiveKit rooms as lines."""
