"""Audio routing, prompts and transcription for a caller and the human agents on the call."""
