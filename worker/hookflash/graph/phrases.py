"""The built-in spoken messages. Each is a template and can be overridden."""

from dataclasses import dataclass, field

from hookflash.graph.desk_phrases import DeskPhrases


@dataclass(frozen=True, kw_only=True)
class Phrases:
    how_can_i_help: str = "How can I help?"
    fallback: str = "Sorry, I can't help with that. Could you put it another way?"
    clarify: str = "Is that about {{ options | join(' or ') }}?"
    ask: str = "What is the {{ label }}?"
    ask_again: str = "Sorry, I didn't get that."
    which_one: str = "Do you mean {{ options | join(' or ') }}?"
    offer_options: str = "I have {{ options | join(', or ') }}. Which would you like?"
    no_options: str = "Sorry, I have nothing available for that."
    confirm: str = "I have {{ value }}. Is that right?"
    keys_confirm: str = "Press 1 for yes, or 2 for no."
    keys_choice: str = "Press {% for option in options %}{{ loop.index }} for {{ option }}. {% endfor %}"
    keys_month_first: str = "Key eight digits: month, day, then year."
    keys_day_first: str = "Key eight digits: day, month, then year."
    take_your_time: str = "Take your time."
    confirm_unasked: str = "I have {{ value }} as the {{ label }}. Is that right?"
    go_on: str = "Go on."
    corrected: str = "Okay, {{ corrected_value or 'I have changed that' }}."
    cannot_skip: str = "I need that to continue."
    cannot_answer: str = "Sorry, I can't help with that right now."
    cancelled: str = "Okay, I won't go ahead with that."
    give_up: str = "Sorry, I can't go on without that."
    not_heard: str = "Sorry, I didn't catch that. Could you say it again?"
    filler: str = "One moment."
    still_there: str = "Are you still there?"
    release: str = "I can't hear you, so I'll hang up now. Goodbye."
    goodbye: str = "Goodbye."
    trouble: str = "Sorry, something went wrong on my side. Could you say that again?"
    tool_failed: str = "Sorry, I couldn't do that."
    tool_succeeded: str = "Your last request went through."
    outcome_unknown: str = "I can't confirm whether your last request went through, so I haven't repeated it."
    transfer_failed: str = "Sorry, I couldn't transfer you. How else can I help?"
    escalating: str = "Let me get a person for you."
    nobody_available: str = "Sorry, nobody is available right now."
    welcome_back: str = "Welcome back."
    desk: DeskPhrases = field(default_factory=DeskPhrases)
