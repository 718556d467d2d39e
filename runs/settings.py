"""Defaults of whole runs."""

PLACEBOS = 999
MAX_PLACEBOS = 100_000
