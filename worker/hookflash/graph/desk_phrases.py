"""Messages for a caller who is waiting for a human agent, and for that human agent."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class DeskPhrases:
    please_hold: str = "Please hold. To be called back instead, press 1."
    please_wait: str = "Please wait. To be called back instead, type 1."
    """Replaces `please_hold` on a text-only line."""
    position: str = "You are number {{ position }} in line."
    reconnecting: str = "Sorry, we were cut off. Please hold while I find somebody for you."

    closed: str = "Our team is closed at the moment."
    nobody_on_duty: str = "Nobody is free to take your call."
    wait_limit: str = "Sorry, this is taking longer than it should."
    offer_callback: str = (
        "Would you like us to call you back? Say yes or press 1. Otherwise say no or press 2."
    )
    offer_callback_typed: str = "Would you like us to call you back?"
    ask_number: str = "What number should we call? Say it, or key it in."
    ask_number_typed: str = "What number should we call?"
    confirm_number: str = "I have {{ number }}. Is that right?"
    callback_taken: str = "Thank you. We will call you back."
    no_callback: str = "No callback has been booked."

    briefing: str = (
        "A caller is waiting for {{ queue }}. {% if reason %}Reason: {{ reason }}. {% endif %}"
        "{% for name, value in fields.items() %}{{ name | replace('_', ' ') }}: {{ value }}. {% endfor %}"
        "They spoke to {{ path | join(', then ') | replace('_', ' ') }}. {{ summary }}"
    )
    greet_human: str = "This is a transferred call."
    press_to_listen: str = "Press 1 to hear about it and take it, or 2 to decline."
    """Follows `greet_human`. The briefing starts only after a key press, so voicemail never records it."""
    press_to_accept: str = "Press 1 to take the call, or 2 to decline."
    call_gone: str = "This call is no longer waiting. Goodbye."
