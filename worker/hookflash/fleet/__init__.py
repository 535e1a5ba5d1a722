"""Runs calls as jobs of a LiveKit agent worker, with human agents connected through LiveKit rooms."""
