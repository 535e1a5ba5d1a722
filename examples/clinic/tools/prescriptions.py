"""Verifies a patient, and requests refills for that patient only."""

import asyncio
from datetime import date

from hookflash import RunContext, ToolError, context, function_tool
from tools import records

MAX_FAILED_CHECKS = 3


@function_tool(read_only=True)
async def verify_patient(run: RunContext[None], patient_id: str, date_of_birth: date) -> None:
    """Check a patient number against a date of birth."""
    state = context(run).state
    if state.failed_checks >= MAX_FAILED_CHECKS:
        raise ToolError("I can't make any more checks on this call.")
    patient = records.SAMPLE_PATIENTS.get(patient_id)
    if patient is None or patient.date_of_birth != date_of_birth:
        state.failed_checks += 1
        raise ToolError("That doesn't match our records.")  # the same for both, so it reveals no patient
    state.verified, state.verified_patient_id = True, patient_id


@function_tool(requires="verified", read_only=True)
async def list_medications(verified_patient_id: str) -> list[str]:
    """Return the medications that the verified patient can refill."""
    return list(records.SAMPLE_PATIENTS[verified_patient_id].medications)


@function_tool(requires="verified")
async def request_refill(verified_patient_id: str, medication: str, pharmacy: str) -> None:
    """Send a refill request to a pharmacy."""
    await asyncio.to_thread(records.add_refill, verified_patient_id, medication, pharmacy)
