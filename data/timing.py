"""Dates as backtrader counts them, and how often bars come."""

import numpy as np
import pandas as pd

from ..base.arrays import Array

DAY = np.timedelta64(1, "D")
DAY_MICROS = 86_400_000_000
YEAR_DAYS = 365.25
HOLE_DAYS = 14  # longer than any holiday
FROZEN_BARS = 10  # with one close, over more than `HOLE_DAYS`: a suspension whose last price was filled forward

_EPOCH = 719_163  # backtrader's number for 1970-01-01


def day_numbers(index: pd.Index) -> Array:
    """backtrader's float for each date. Aware times become UTC, but aware midnights keep their day."""
    index = pd.DatetimeIndex(index)
    if index.tz is not None:
        index = index.tz_localize(None) if index.is_normalized else index.tz_convert(None)
    days, micros = np.divmod(index.to_numpy("datetime64[us]").view(np.int64), DAY_MICROS)
    return np.where(index.isna(), np.nan, days + _EPOCH + micros / DAY_MICROS)


def dates_of(days: Array) -> pd.DatetimeIndex:
    """The dates of backtrader's floats, to the millisecond."""
    millis = np.round((np.asarray(days, float) - _EPOCH) * 86_400e3)
    return pd.DatetimeIndex(millis.astype("datetime64[ms]"), name="date")


def holes(steps: Array) -> Array:
    """Which of these steps between dates, in days, are holes: over `HOLE_DAYS`, and far over the usual step."""
    long = steps > HOLE_DAYS
    return long & (steps > 2.5 * np.median(steps)) if long.any() else long


def format_date(date: object) -> str:
    """A date for people: without the time, if that is midnight."""
    return str(date).removesuffix(" 00:00:00")


def all_midnight(dates: Array) -> bool:
    """Whether none of these `datetime64[us]` has a time of day."""
    ticks = dates.view(np.int64)
    timed = ticks // DAY_MICROS * DAY_MICROS != ticks  # several times faster than %
    return not timed.any() or bool(np.isnat(dates[timed]).all())


def is_intraday(dates: Array) -> bool:
    """Whether bars on these `datetime64[us]` come more often than daily."""
    if all_midnight(dates):
        return False
    steps = np.diff(np.sort(dates.view(np.int64), kind="stable"))  # which is quick where they are in order
    steps = steps[steps > 0]
    return not len(steps) or bool((steps < DAY_MICROS * 2 // 3).mean() > 0.05)


def bar_days(days: Array) -> float:
    """The usual time from one bar to the next, in days, to the millisecond."""
    return round(float(np.median(np.diff(days))) * 86_400e3) / 86_400e3 if len(days) > 1 else 1.0


def periods_per_year(index: pd.Index) -> float:
    """How many bars make a year: 252, 365, 52 or 12 for daily, seven-day, weekly and monthly bars.

    Intraday bars count as the bars in a day times the trading days in a year. Mixed calendars are counted.
    """
    days = day_numbers(index)
    spacing, steps = bar_days(days), np.diff(days)
    if spacing < 0.75:
        return _intraday_periods(days, spacing)
    steps = steps[~holes(steps)]
    if spacing < 1.5:
        usual = 365 if _weekend_share(days) > 0.2 else 252
        counted = YEAR_DAYS / float(steps.mean()) if len(steps) > 100 else usual
        return usual if abs(counted / usual - 1) < 0.08 else counted
    for low, high, periods in ((6, 8, 52), (27, 33, 12), (85, 95, 4)):
        if low <= spacing <= high:
            return periods
    return YEAR_DAYS / float(steps.mean())


def scored_periods(dates: pd.Index, first: int = 0) -> float:
    """The periods per year by which to score an account from `dates[first]` on.

    Money is tied up across a hole in the dates too. Where there is one, this is the bars over the years that passed,
    so that every yearly figure is of elapsed time.
    """
    steps = np.diff(day_numbers(dates))
    return YEAR_DAYS / float(steps[first:].mean()) if holes(steps)[first:].any() else periods_per_year(dates)


def _weekend_share(days: Array) -> float:
    return float(np.isin(np.floor(days) % 7, (6, 0)).mean())


def _intraday_periods(days: Array, spacing: float) -> float:
    dates, counts = np.unique(np.floor(days), return_counts=True)
    if dates[-1] - dates[0] < 14:  # too short to show its weeks: a market that never paused trades every day
        unbroken = len(dates) > 1 and np.diff(days).max() < 1.5 * spacing and _weekend_share(days) > 0
        return round((365 if unbroken else 252) * float(counts.max()))
    if _weekend_share(days) > 0.2:
        return round(365 * float(counts[1:-1].mean() if len(counts) > 2 else counts.max()))
    # Sunday evenings, and sessions that cross midnight, belong to a weekday's trading.
    weekdays = ~np.isin(dates % 7, (6, 0))
    inner = slice(1, -1) if weekdays[1:-1].any() else slice(None)
    return round(252 * float(counts[inner].sum() / weekdays[inner].sum()))
