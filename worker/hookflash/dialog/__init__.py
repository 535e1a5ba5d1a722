"""Text-only dialog logic: intent classification, slot filling and rule selection."""
