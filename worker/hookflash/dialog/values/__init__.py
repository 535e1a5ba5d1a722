"""Extracts, coerces, masks and verbalizes field values. All functions are synchronous."""

from hookflash.dialog.values.choices import parse_choice
from hookflash.dialog.values.coercion import coerce_value
from hookflash.dialog.values.completeness import is_utterance_complete
from hookflash.dialog.values.confirmation import parse_confirmation
from hookflash.dialog.values.dtmf import is_dtmf_complete, parse_dtmf
from hookflash.dialog.values.extraction import extract_values
from hookflash.dialog.values.masking import mask_sensitive_values
from hookflash.dialog.values.phones import preload_phone_metadata
from hookflash.dialog.values.postal_codes import load_postal_code_pattern
from hookflash.dialog.values.types import Confirmation, ExtractionResult, Locale, Status
from hookflash.dialog.values.verbalization import verbalize_value

__all__ = [
    "Confirmation",
    "ExtractionResult",
    "Locale",
    "Status",
    "coerce_value",
    "extract_values",
    "is_dtmf_complete",
    "is_utterance_complete",
    "load_postal_code_pattern",
    "mask_sensitive_values",
    "parse_choice",
    "parse_confirmation",
    "parse_dtmf",
    "preload_phone_metadata",
    "verbalize_value",
]
