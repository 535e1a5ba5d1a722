"""Builds hosted and local livekit models from model specs."""
