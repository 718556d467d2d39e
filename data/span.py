"""The dates that a caller asks for."""

import datetime
import re
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError

DateLike: TypeAlias = str | datetime.date | None


class Span(NamedTuple):
    """From `first` to `last`, both included."""

    first: np.datetime64
    last: np.datetime64

    def holds(self, dates: Array | np.datetime64) -> Array:
        """Which of `dates` lie within."""
        return np.asarray((dates >= self.first) & (dates <= self.last))

    def cut(self, bars: pd.DataFrame) -> pd.DataFrame:
        """The rows of ascending bars that lie within."""
        dates = bars.index.to_numpy("datetime64[us]")
        return bars.iloc[dates.searchsorted(self.first) : dates.searchsorted(self.last, "right")]


ALL_TIME = Span(np.datetime64("0001", "us"), np.datetime64("9999", "us"))


def parse_span(start: DateLike, end: DateLike) -> Span:
    """From the beginning of `start` to the end of `end`: 2015 as the end takes in all of that year."""
    if start is None and end is None:
        return ALL_TIME
    first = ALL_TIME.first if start is None else _period(start, "start").start_time.to_datetime64()
    last = ALL_TIME.last if end is None else _period(end, "end").end_time.floor("us").to_datetime64()
    return Span(first.astype("datetime64[us]"), last.astype("datetime64[us]"))


def parse_day(date: str | datetime.date) -> pd.Timestamp:
    """The day that `date` falls on, in its own time zone. A year or a month stands for its first day."""
    if isinstance(date, datetime.date) and date is not pd.NaT:
        return pd.Timestamp(date).tz_localize(None).normalize()
    return _period(date, "date").start_time.normalize()


def _period(date: DateLike, name: str) -> pd.Period:
    """The whole year, month, day or instant that `date` spells."""
    text = str(date).removesuffix(" 00:00:00")
    either_order = re.match(r"\d\d?[-/.]\d\d?[-/.]", text)
    try:
        period = pd.Period(text) if re.search(r"\d{4}", text) and not either_order else None
    except ValueError:
        period = None
    if period is None:
        raise KbarsError(f"{name} must be a date such as 2015-12-31, not {date!r}.")
    return period
