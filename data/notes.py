"""The record of what was done to one symbol's bars."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..base.arrays import Array
from .timing import format_date


@dataclass
class Log:
    """Notes on one symbol. Faults outside the dates asked for, `first` to `last`, are left unsaid."""

    symbol: str
    first: np.datetime64
    last: np.datetime64
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def add(self, text: str, doubt: bool = False) -> None:
        """Note something about the whole history."""
        self.notes.append(f"{self.symbol}: {text}")
        if doubt:
            self.doubts.append(self.notes[-1])

    def on(self, date: np.datetime64, text: str, doubt: bool = False) -> None:
        """Note something about one bar."""
        if self.first <= date <= self.last:
            self.add(f"on {spell(date)} {text}", doubt)

    def count(self, dates: Array, what: str, doubt: bool = False) -> None:
        """Note how many bars something was done to."""
        if len(dates) and len(dates := dates[(dates >= self.first) & (dates <= self.last)]):
            self.add(f"{what}: {len(dates):,}, {'the first ' * (len(dates) > 1)}on {spell(dates.min())}.", doubt)


def spell(date: np.datetime64) -> str:
    """A NumPy date for people."""
    return format_date(pd.Timestamp(date))
