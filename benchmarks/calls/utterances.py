"""Everything that the callers and the agents say."""

FRONT_DESK = "You answer the phone at a bicycle hire shop."
BILLING = "You sort out payments at a bicycle hire shop."
GREETING = "Good morning. What can I do for you?"
ANNOUNCEMENT = "Let me put you through now."
OPENING = "Say who you are and ask for the receipt."
TRANSFER_TOOL = "transfer_to_billing"

FRONT_DESK_VOICE = "alloy"
BILLING_VOICE = "echo"

# A real model never repeats itself, so each sentence has a serial number that defeats any cache.
ANSWER = "Counter {serial} can do that for you, any day. Is {serial} near you?"
BILLING_OPENING = "You have reached payments desk {serial}, thanks. Is receipt {serial} yours?"

QUESTIONS = (
    "Do you have tandems?",
    "Are you open on Sunday?",
    "Where can I park?",
    "Can I bring my own helmet?",
    "Is there a map of the trails?",
)
COMPLAINTS = (
    "You billed my card two times for the same ride.",
    "There is a charge on my statement that I don't recognise.",
    "I would like a refund for last weekend.",
    "The amount on my invoice is too high.",
    "My payment went through twice this month.",
)
SHORT_COMPLAINTS = (
    "I was billed twice.",
    "This charge is wrong.",
    "I need a refund.",
    "My invoice is too high.",
    "My payment has gone missing.",
)
MONEY_WORDS = ("billed", "charge", "refund", "invoice", "payment")
INTERRUPTIONS = (
    "Wait a moment, I need to go and find my reading glasses before we start.",
    "Actually I was hoping to ask you about something completely different.",
    "No, let me explain the whole story to you from the very beginning.",
)

REFUND_CALL = (
    "I was charged twice.",
    "Four zero seven one.",
    "Yes, that's right.",
    "March third, nineteen eighty five.",
)
"""One caller's turns on the reference call center."""
