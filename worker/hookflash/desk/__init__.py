"""Hosts calls and connects callers to human agents: admission, queues, escalation and supervision."""
