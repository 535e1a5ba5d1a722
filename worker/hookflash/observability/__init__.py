"""Observers of a call: metrics, traces, audio recording, the stored record and the webhook."""
