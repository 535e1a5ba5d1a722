"""What a caller may want."""

from hookflash import Intent

appointment = Intent(
    "appointment",
    "Book an appointment with a doctor.",
    examples=[
        "I'd like to book an appointment",
        "I need to see the doctor",
        "I need to schedule a checkup",
        "Do you have anything free on Tuesday",
        "I want to come in for a visit",
    ],
)
# Declared so that these requests are not taken for `appointment`, which they resemble.
change_appointment = Intent(
    "change_appointment",
    "Cancel or move an existing appointment.",
    examples=[
        "I need to cancel my appointment",
        "Can I reschedule",
        "I can't make it tomorrow",
        "I want to move my visit to another day",
    ],
)
refill = Intent(
    "refill",
    "Refill or renew a prescription.",
    examples=[
        "I need a refill",
        "I'm running out of my medication",
        "Can you renew my prescription",
        "I need more of my pills",
        "Send my prescription to the pharmacy",
    ],
)
question = Intent(
    "question",
    "Opening hours, location and parking, insurance, preparing for a test.",
    examples=[
        "What time do you open",
        "Where can I park",
        "What is your address",
        "Do you take my insurance",
        "Do I need to fast before a blood test",
        "Is the building wheelchair accessible",
    ],
)
goodbye = Intent(
    "goodbye",
    "Has nothing more to ask.",
    examples=["Goodbye", "That's all, thanks", "Nothing else", "No thank you", "I'm all set"],
)
person = Intent(
    "person",
    "Asks to speak to a person.",
    examples=["I want to talk to a person", "Can I speak to a nurse", "Receptionist", "Operator"],
)
emergency = Intent(
    "emergency",
    "A medical emergency.",
    examples=[
        "I'm having chest pain",
        "I can't breathe",
        "I think he is having a stroke",
        "She has collapsed and won't wake up",
        "The bleeding won't stop",
        "I took too many pills",
        "This is an emergency",
        "Overdose",
    ],
    urgent=True,
)
