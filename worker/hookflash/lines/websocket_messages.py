"""The JSON messages of a WebSocket line."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

MAX_TEXT_CHARACTERS = 2000

NOTICE_FIELDS = {
    "user": ("text",),
    "say": ("text", "agent", "interrupted"),
    "caption": ("role", "text", "agent"),
    "agent": ("agent",),
    "status": ("status",),
}
"""For each event, the only fields that are sent to the client."""


class TextMessage(BaseModel):
    event: Literal["text"]
    text: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT_CHARACTERS)
    ]


class DtmfMessage(BaseModel):
    event: Literal["keys"]
    keys: Annotated[str, StringConstraints(pattern=r"^[0-9*#]{1,32}$")]


class HangupMessage(BaseModel):
    event: Literal["hangup"]


_MESSAGE_ADAPTER: TypeAdapter[TextMessage | DtmfMessage | HangupMessage] = TypeAdapter(
    Annotated[TextMessage | DtmfMessage | HangupMessage, Field(discriminator="event")]
)


def parse_message(text: str) -> TextMessage | DtmfMessage | HangupMessage:
    """Raise `ValueError`, with a message for the client, if `text` is invalid."""
    try:
        return _MESSAGE_ADAPTER.validate_json(text)
    except ValidationError as error:
        details = error.errors()[0]
        if details["type"].startswith("union_tag"):
            raise ValueError('event must be "text", "keys" or "hangup"') from None
        field = details["loc"][-1] if details["loc"] else "message"
        raise ValueError(f"{field}: {details['msg']}") from None
