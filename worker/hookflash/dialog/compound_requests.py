"""Splits a turn that makes several requests: "cancel my appointment and get a refill"."""

import re
from dataclasses import dataclass

from hookflash.dialog.intents import IntentMatch, classify_intent
from hookflash.dialog.rules import get_intents, get_trigger_intents
from hookflash.dialog.state import DialogState
from hookflash.dialog.values.vocabulary import get_content_words

_CONJUNCTION = re.compile(
    r"(?i)[\s,.;]+(?:and(?: then| also)?|then|also|plus|as well as|after that|(?=i(?:'d)? also\b))\b[\s,]*"
)
_MIN_CONFIDENCE = 0.7
"""Higher than for a whole turn, because a clause has less context."""
_MAX_CLAUSES = 5


@dataclass(frozen=True)
class Request:
    text: str
    match: IntentMatch


async def split_requests(text: str, dialog_state: DialogState) -> list[Request]:
    """Return the requests in `text` in order, or [] unless it has several with different intents."""
    rules = (*dialog_state.handoffs, *dialog_state.complete, *dialog_state.agent.escalations)
    routed_intents = {name for rule in rules for name in get_trigger_intents(rule)}
    clauses = [clause for clause in _CONJUNCTION.split(text) if get_content_words(clause)]
    if len(routed_intents) < 2 or not 2 <= len(clauses) <= _MAX_CLAUSES:
        return []
    requests: list[Request] = []
    preamble: list[str] = []
    for clause in clauses:
        match = await classify_intent(clause, get_intents(dialog_state.agent, ()))
        is_new = match.name in routed_intents - {request.match.name for request in requests}
        if is_new and match.confidence >= _MIN_CONFIDENCE:
            requests.append(Request(" and ".join([*preamble, clause]), match))
            preamble.clear()
        elif requests:
            requests[-1] = Request(f"{requests[-1].text} and {clause}", requests[-1].match)
        else:
            preamble.append(clause)
    return requests if len(requests) > 1 else []
