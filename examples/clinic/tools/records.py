"""Sample records in place of a practice management system. Bookings and refills are kept in SQLite."""

import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path


@dataclass(frozen=True)
class Patient:
    date_of_birth: date
    medications: tuple[str, ...]


SAMPLE_PATIENTS = {
    "1001": Patient(date(1980, 1, 15), ("lisinopril", "metformin")),
    "1002": Patient(date(1990, 6, 30), ("atorvastatin", "levothyroxine", "warfarin")),
}

_SCHEMA = """
CREATE TABLE IF NOT EXISTS bookings (day TEXT, slot TEXT, patient_name TEXT, PRIMARY KEY (day, slot));
CREATE TABLE IF NOT EXISTS refills (patient_id TEXT, medication TEXT, pharmacy TEXT);
"""


def _execute(statement: str, *parameters: str) -> list[tuple[str, ...]]:
    data_directory = Path(os.environ.get("HOOKFLASH_DATA_DIR", ".hookflash"))
    data_directory.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(data_directory / "clinic.sqlite")) as connection, connection:
        connection.executescript(_SCHEMA)
        return connection.execute(statement, parameters).fetchall()


def get_booked_slots(day: date) -> set[str]:
    return {slot for (slot,) in _execute("SELECT slot FROM bookings WHERE day = ?", day.isoformat())}


def add_booking(day: date, slot: str, patient_name: str) -> bool:
    """Return False if `slot` is already booked on `day`."""
    try:
        _execute("INSERT INTO bookings VALUES (?, ?, ?)", day.isoformat(), slot, patient_name)
    except sqlite3.IntegrityError:
        return False
    return True


def add_refill(patient_id: str, medication: str, pharmacy: str) -> None:
    _execute("INSERT INTO refills VALUES (?, ?, ?)", patient_id, medication, pharmacy)
