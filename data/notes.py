"""The record of all that was dropped, repaired or doubted.

A note is plain text, so that it survives in a frame's `attrs`, a Parquet file and JSON. It starts with its subject and
names its dates in one of two forms, by which it can later be sorted by symbol, or left out with its bars.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from .span import ALL_TIME, Span
from .timing import format_date

_DATE = r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d(?:\.\d+)?)?"
_DATED = re.compile(rf": on ({_DATE}) |: [\d,]+, (?:on|from) ({_DATE})(?: to ({_DATE}))?\.$")


@dataclass
class Log:
    """Notes on a subject, which is a symbol or a source. What happened outside `span` is left unsaid.

    Attributes
    ----------
    doubts : list of str
        Those of the `notes` that may mean a wrong result.
    """

    subject: str = ""
    span: Span = ALL_TIME
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def about(self, subject: str) -> "Log":
        """A log that adds to the same notes, on another subject."""
        return replace(self, subject=subject)

    def add(self, text: str, doubt: bool = False) -> None:
        """Note something about the whole history."""
        self.notes.append(f"{self.subject}: {text}")
        if doubt:
            self.doubts.append(self.notes[-1])

    def on(self, date: np.datetime64, text: str, doubt: bool = False) -> None:
        """Note something about one bar."""
        if self.span.holds(date):
            self.add(f"on {spell(date)} {text}", doubt)

    def count(self, dates: Array, what: str, doubt: bool = False) -> None:
        """Note how many bars something was done to."""
        if len(dates) and self.span is not ALL_TIME:
            dates = dates[self.span.holds(dates)]
        if len(dates):
            ticks = dates.view(np.int64)
            first, last = (spell(tick.view(dates.dtype)) for tick in (ticks.min(), ticks.max()))
            when = f"on {first}" if first == last else f"from {first} to {last}"
            self.add(f"{what}: {len(ticks):,}, {when}.", doubt)

    def extend(self, notes: Iterable[str], doubts: Iterable[str]) -> None:
        """Take over notes that were written earlier, perhaps for a longer span."""
        self.notes.extend(filter(self._concerns, notes))
        self.doubts.extend(filter(self._concerns, doubts))

    def attrs(self) -> dict[str, Any]:
        """The log as a frame's `attrs`."""
        texts = {"notes": tuple(self.notes), "doubts": tuple(self.doubts)}
        return {"symbol": self.subject} | {name: each for name, each in texts.items() if each}

    def _concerns(self, note: str) -> bool:
        if self.span is ALL_TIME or not (found := _DATED.search(note)):
            return True
        dates = [np.datetime64(date) for date in found.groups() if date]
        return bool(dates[0] <= self.span.last and dates[-1] >= self.span.first)


def subject_of(note: str) -> str:
    """The symbol or source that a note is about."""
    return note.partition(": ")[0]


def spell(date: np.datetime64) -> str:
    """A NumPy date for people."""
    return format_date(pd.Timestamp(date))
