"""Presents a call to code that was written for livekit-agents."""
