"""Parses ABL files into graph declarations."""
