"""The call's state. Only tools write to it."""

from pydantic import BaseModel


class CallState(BaseModel):
    verified: bool = False
    verified_patient_id: str | None = None
    failed_checks: int = 0
