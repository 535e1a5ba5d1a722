"""LLM requests and their replies."""
