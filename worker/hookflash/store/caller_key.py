"""Normalizes caller numbers, so that all formats of one number have the same key."""

import re
from contextlib import suppress

import phonenumbers
from phonenumbers import PhoneNumberFormat, ValidationResult

PHONE_NUMBER_PATTERN = re.compile(r"\+?[\d\s().-]+")


def normalize_caller_number(number: str, region: str) -> str:
    """Return `number` in E.164 if it is a possible number, else its digits or its case-folded text."""
    number = number.strip()
    if not PHONE_NUMBER_PATTERN.fullmatch(number):
        return number.casefold()  # a SIP user name
    digits = re.sub(r"\D", "", number)
    for candidate in (number, f"+{digits}"):  # many SIP trunks omit the plus sign
        with suppress(phonenumbers.NumberParseException):
            parsed = phonenumbers.parse(candidate, region)
            if phonenumbers.is_possible_number_with_reason(parsed) == ValidationResult.IS_POSSIBLE:
                return phonenumbers.format_number(parsed, PhoneNumberFormat.E164)
    return digits or number
