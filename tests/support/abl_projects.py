"""Small ABL projects, and helpers that write and parse them."""

import textwrap

from hookflash.abl.agents import parse_agents


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text).lstrip("\n"))
    return root


def parse_inline_agents(text):
    return parse_agents(textwrap.dedent(text).lstrip("\n"), "test.agent.abl")


LIBRARY = """\
SUPERVISOR: Library_Desk
GOAL: "Pass each reader to the right counter"

BEHAVIOR:
  role: router

INTENTS:
  renewal: "Renewing or extending a borrowed book."
  room: "Booking a study room or a meeting space."

GATHER:
  card_number:
    PROMPT: "What is your library card number?"
    TYPE: string
    REQUIRED: true

HANDOFF:
  - TO: Renewals
    WHEN: intent.category == "renewal" AND card_number IS SET
    PASS: [card_number]
    SUMMARY: "Reader {{card_number}} wants more time."
    HISTORY: summary_only
    RETURN: false

  - TO: Rooms
    WHEN: intent.category == "room" AND card_number IS SET
    PASS: [card_number]
    HISTORY:
      mode: last_n
      count: 4

AGENT: Renewals
GOAL: "Renew a loan"
GATHER:
  card_number:
    PROMPT: "What is your library card number?"
  title:
    PROMPT: "Which title?"
COMPLETE:
  - WHEN: title IS SET
    RESPOND: "Renewed {{title}} on card {{card_number}}."

AGENT: Rooms
GOAL: "Book a room"
GATHER:
  card_number:
    PROMPT: "What is your library card number?"
  day:
    PROMPT: "For which day?"
COMPLETE:
  - WHEN: day IS SET
    RESPOND: "Booked for {{day}}."
"""

PARCEL = """\
AGENT: Redelivery
GOAL: "Arrange a second delivery once the postcode is known"

MEMORY:
  session:
    - postcode
      TYPE: string
      DESCRIPTION: "Comes back from Address_Check."

HANDOFF:
  - TO: Address_Check
    WHEN: postcode IS NOT SET
    SUMMARY: "Ask for the postcode first."
    RETURN: true
    ON_RETURN:
      action: continue
      MAP:
        code: postcode

COMPLETE:
  - WHEN: postcode IS SET
    RESPOND: "We will come back to {{postcode}} tomorrow."

AGENT: Address_Check
GOAL: "Get the postcode"
GATHER:
  code:
    PROMPT: "What is your postcode?"
COMPLETE:
  - WHEN: code IS SET
    RESPOND: "Got it."
"""

HIRE = """\
AGENT: Van_Hire
BEHAVIOR:
  role: orchestrator
GATHER:
  days:
    PROMPT: "For how many days?"
    TYPE: number
    VALIDATE: days > 0
MEMORY:
  session: [price]
DELEGATE:
  - AGENT: Pricing
    WHEN: days IS SET AND price IS NOT SET
    PURPOSE: "Price the hire"
    INPUT:
      length: days
    RETURNS:
      total: price
    TIMEOUT: "20s"
    ON_FAILURE: RESPOND "I cannot price that now."
ESCALATE:
  triggers:
    - WHEN: days > 30
      REASON: "A long hire"
      PRIORITY: high
  routing:
    queue: contracts
COMPLETE:
  - WHEN: price IS SET
    RESPOND: "That comes to {{price}} pounds."

AGENT: Pricing
GATHER:
  length:
    TYPE: number
MEMORY:
  session:
    - total
COMPLETE:
  - CALL: quote
"""

HIRE_TOOLS = '''\
from hookflash import function_tool

@function_tool
async def quote(length: int) -> dict[str, int]:
    """Price a hire."""
    return {"total": 40 * length}
'''
