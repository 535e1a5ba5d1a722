"""Executes changes of agent, holds and transfers, and saves the stack."""
