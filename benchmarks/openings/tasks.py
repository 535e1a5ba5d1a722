"""The corpus's eight tasks: an intent for each, and the pattern by which the scripted LLM recognizes it."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    name: str
    description: str
    examples: tuple[str, ...]
    first_question: str
    request_pattern: str

    @property
    def tool_name(self) -> str:
        return f"route_{self.name}"


TASKS = (
    Task(
        "replace_card",
        "Replacing a bank card that is lost, stolen or broken.",
        ("I've lost my bank card", "Someone took my credit card", "Please issue me another debit card"),
        "Is that a debit card or a credit card?",
        r"\bcard\b",
    ),
    Task(
        "transfer_money",
        "A transfer of money from one account to another.",
        ("I'd like to move some money", "Transfer a hundred dollars to savings", "Can I do a transfer"),
        "How much shall I transfer?",
        r"\b(transfer|move)\b.*\b(money|funds|accounts?)\b",
    ),
    Task(
        "check_balance",
        "Finding out the balance of an account.",
        ("Tell me my current balance", "How much is in my account", "I'm calling about my savings balance"),
        "For which account?",
        r"\bbalance\b",
    ),
    Task(
        "order_checks",
        "An order for paper checks or a checkbook.",
        ("Please send me another checkbook", "I've used my last check", "Can I get some more checks"),
        "Where shall I send them?",
        r"\bcheck ?books?\b|\bchecks\b",
    ),
    Task(
        "pay_bill",
        "Paying a company's bill.",
        ("I have a bill to pay", "Please pay my water bill", "Can I send a payment to my phone company"),
        "Which company is the bill from?",
        r"\bpay\b.*\bbills?\b",
    ),
    Task(
        "reset_password",
        "Resetting the password for online banking.",
        ("My password doesn't work", "I need a new password", "I can't remember how to sign in"),
        "Which phone number is on the account?",
        r"\bpassword\b",
    ),
    Task(
        "schedule_appointment",
        "Scheduling an appointment at a branch.",
        ("Can I book an appointment", "I'd like to meet an adviser", "Set up a time for me to come in"),
        "Which day suits you?",
        r"\bappointment\b",
    ),
    Task(
        "get_branch_hours",
        "The hours during which a branch is open.",
        ("When are you open", "Tell me the opening hours of my branch", "When does the bank shut today"),
        "Which branch do you mean?",
        r"\bhours\b",
    ),
)


def find_requested_task(text: str) -> Task | None:
    """Returns None if `text` is a greeting or an incomplete request."""
    return next((task for task in TASKS if re.search(task.request_pattern, text, re.IGNORECASE)), None)
