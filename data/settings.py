"""Defaults of the data folder."""

DEFAULT_SAMPLE = "sample:nasdaq"
