"""Validation of the arguments of `ScriptedSTT`."""

import pytest

from hookflash.testing import ScriptedSTT


def test_unknown_fault_is_rejected():
    with pytest.raises(ValueError, match="no_finals"):
        ScriptedSTT(faults=["no_finals"])
