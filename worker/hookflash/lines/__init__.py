"""Transports for a call's audio, text and DTMF, behind one interface."""
