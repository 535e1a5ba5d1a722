"""Persistence of call records, checkpoints, users and the state that workers share."""
