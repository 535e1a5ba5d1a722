"""The same two agents on each system. Every module here runs in a process of its own."""
