"""The `hookflash` command-line interface."""
