"""The caller's input and the agents' output."""
