"""Runs a call while its session is suspended: queue wait, warm transfer, callback and takeover."""
