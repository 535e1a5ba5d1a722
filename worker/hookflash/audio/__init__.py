"""PCM format, conversion, mixing and real-time pacing."""
