import datetime

from hookflash.dialog.values import Locale, extract_values
from hookflash.graph.fields import Gather

US = Locale(datetime.date(2026, 3, 11), "US")  # a Wednesday
GB = Locale(US.today, "GB")

INVOICE = Gather("invoice_id", "Which invoice?", type="id")
PIN = Gather("pin", "What is your PIN?", type="id", length=4, sensitive=True)
TICKETS = Gather("tickets", "How many tickets?", type=int)
WEIGHT = Gather("weight", "How heavy is it?", type="number")
AMOUNT = Gather("amount", "How much?", type="money")
BIRTH = Gather("date_of_birth", "What is your date of birth?", type="date", sensitive=True)
VISIT = Gather("visit_date", "When would you like to come?", type="date")
LOSS = Gather("loss_date", "When did it happen?", type="date")
DAY = Gather("date", "Which day?", type="date")
PHONE = Gather("callback_number", "What is your number?", type="phone")
EMAIL = Gather("email", "What is your email?", type="email")
AGREED = Gather("agreed", "Shall I go ahead?", type=bool)
PLAN = Gather("plan", "Which plan?", options=["basic", "premium", "premium plus", "family_pack"])
NAME = Gather("full_name", "What is your name?", type="name")
POLICY_TEXT = Gather("policy_number", "What is your policy number?")
INVOICE_TEXT = Gather("invoice_id", "Which invoice?")
BIRTH_TEXT = Gather("date_of_birth", "What is your date of birth?")
INCIDENT_TEXT = Gather("incident_date", "When did it happen?")
REQUEST = Gather("change_request", "What do you want to change?")


def extract_answer(text, field, locale=US):
    """Returns the value that `text` gives the awaited `field`, or else the status in angle brackets."""
    result = extract_values(text, [field], field, locale)
    return result.values[field.name] if result.status == "value" else f"<{result.status}>"
