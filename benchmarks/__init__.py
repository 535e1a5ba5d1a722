"""Measurements of hookflash. `python -m benchmarks --help` lists them."""
