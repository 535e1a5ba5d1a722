"""Lists and books appointment slots."""

import asyncio
from datetime import date

from hookflash import ToolError, function_tool
from tools import records

_SLOTS_BY_WEEKDAY = {
    0: ("9:00 AM", "11:15 AM", "3:30 PM"),
    1: ("9:00 AM", "11:15 AM", "3:30 PM"),
    2: ("10:00 AM", "2:45 PM"),
    3: ("8:30 AM", "1:00 PM", "4:15 PM"),
    4: ("9:00 AM", "11:15 AM"),
}


@function_tool(read_only=True)
async def list_slots(day: date) -> list[str]:
    """Return the free appointment times on a day."""
    if day.weekday() not in _SLOTS_BY_WEEKDAY:
        raise ToolError("We only see patients from Monday to Friday.")
    booked_slots = await asyncio.to_thread(records.get_booked_slots, day)
    return [slot for slot in _SLOTS_BY_WEEKDAY[day.weekday()] if slot not in booked_slots]


@function_tool
async def book_appointment(day: date, slot: str, patient_name: str) -> None:
    """Book one of the times that `list_slots` returned."""
    if not await asyncio.to_thread(records.add_booking, day, slot, patient_name):
        raise ToolError("Sorry, that time has just been taken.")
