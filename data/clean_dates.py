"""Put raw bars in order on a sound calendar: one bar for each date, on a clock that all symbols share."""

import datetime

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from .notes import Log, spell
from .prices import OHLC
from .raw import RawBars, Trust
from .timing import DAY, DAY_MICROS, HOLE_DAYS, all_midnight, holes, is_intraday


def clean_dates(raw: RawBars, log: Log) -> RawBars:
    """The bars oldest first, without repeats, filled weekends or an unfinished last bar."""
    raw.dates = _whole_days(raw, log)
    raw = _in_order(raw, log)
    if raw.trust < Trust.FULL:
        raw = _without_filled_weekends(raw, log)
    _note_holes(raw.dates, log)
    return _without_unfinished(raw, log) if raw.trust < Trust.FETCHED else raw


def share_a_clock(bars: dict[str, RawBars], logs: dict[str, Log]) -> None:
    """Move intraday bars to UTC if their own clocks repeat an hour or differ between symbols."""
    if all(raw.utc is None or np.array_equal(raw.utc, raw.dates) for raw in bars.values()):
        return
    zoned = {name: (raw.dates, raw.utc) for name, raw in bars.items() if raw.utc is not None and is_intraday(raw.dates)}
    offsets, clash = [], False
    for dates, utc in zoned.values():
        ordered = dates[order := np.argsort(utc, kind="stable")]
        clash |= bool(((ordered[1:] <= ordered[:-1]) & (np.diff(utc[order]) > np.timedelta64(0))).any())
        days, firsts = np.unique(ordered.astype("datetime64[D]"), return_index=True)
        offsets.append(pd.Series((dates - utc)[order[firsts]], days))
        differences = (offsets[-1] - offsets[0]).dropna()
        clash |= bool((differences != pd.Timedelta(0)).mean() > 0.05)
    for symbol, (dates, utc) in zoned.items():
        if clash and (dates != utc).any():
            bars[symbol].dates = utc
            logs[symbol].add("times are in UTC, since local clocks repeat an hour or differ between symbols.")


def _whole_days(raw: RawBars, log: Log) -> Array:
    """Daily and slower bars without a time of day, so that all symbols' bars line up.

    A local midnight east of Greenwich is the evening before in UTC. That shows as bars on Sundays but not Fridays.
    """
    dates = raw.dates
    if all_midnight(dates) or is_intraday(dates):
        return dates
    days = dates.astype("datetime64[D]")
    late = dates - days >= np.timedelta64(11, "h")
    weekdays = np.bincount((days[late].view(np.int64) + 3) % 7, minlength=7)
    collide = len(np.unique(days)) < len(np.unique(days + late))
    if collide or (weekdays[6] and not weekdays[4:6].any()):
        log.add("daily bars were stamped on the evening before their day, and were moved to that day.")
        return (days + late).astype("datetime64[us]")
    on_the_hour = not ((dates - days) % np.timedelta64(30, "m")).any()
    if weekdays.all() and on_the_hour and raw.utc is not None and (raw.utc == dates).all():
        log.add(
            f"bars of all seven days, stamped like {spell(dates[late][0])} UTC, were put on that date. If that is "
            "midnight further east, each is a day early: convert the times to that zone.",
            True,
        )
    else:
        log.add("the time of day was dropped, since there is one bar a day at most.")
    return days.astype("datetime64[us]")


def _in_order(raw: RawBars, log: Log) -> RawBars:
    """Oldest first, with one row for each date: the last that was written."""
    ticks = raw.dates.view(np.int64)
    if ticks[0] > ticks[-1]:
        raw, ticks = raw[::-1], ticks[::-1]
    if (ticks[1:] > ticks[:-1]).all():
        return raw
    raw = raw[np.argsort(ticks, kind="stable")]
    repeated = np.append(raw.dates[1:] == raw.dates[:-1], False)
    prices = np.array([values for name, values in raw.columns.items() if name in OHLC])
    differs = repeated & ~np.isclose(prices, np.roll(prices, -1, axis=1), 1e-6, 0, equal_nan=True).all(axis=0)
    if differs.sum() > max(2, 0.05 * len(raw)):
        first = spell(raw.dates[differs][0])
        raise KbarsError(
            f"{log.subject}: {differs.sum():,} rows repeat a date with other prices, the first on {first}. "
            "Add a column headed symbol or time, or keep one row for each date."
        )
    log.count(raw.dates[repeated & ~differs], "repeated rows dropped")
    log.count(raw.dates[differs], "rows dropped because a later row has the same date and other prices", True)
    return raw[~repeated]


def _without_filled_weekends(raw: RawBars, log: Log) -> RawBars:
    """Drop the one or two days of the week on which daily closes only ever repeat the day before."""
    close = raw.columns["close"]
    repeats = close[1:] == close[:-1]
    if np.count_nonzero(repeats) < max(len(close) / 8, 6) or not all_midnight(raw.dates):
        return raw
    weekdays = raw.dates.view(np.int64) // DAY_MICROS % 7
    bars, moves = (np.bincount(days, minlength=7) for days in (weekdays[1:], weekdays[1:][~repeats]))
    shut = (moves == 0) & (bars >= 3)
    if not 0 < shut.sum() <= 2 or not (moves > bars / 2)[~shut].all():
        return raw
    log.count(raw.dates[shut[weekdays]], "weekend rows dropped, since they only repeat the close before")
    return raw[~shut[weekdays]]


def _note_holes(dates: Array, log: Log) -> None:
    """Doubt ascending dates that stop for months."""
    if (found := holes(np.diff(dates.view(np.int64)) / DAY_MICROS)).any():
        what = f"holes of over {HOLE_DAYS} days, each of which counts as one bar's return"
        log.count(dates[:-1][found & (dates[1:] <= log.span.last)], what, True)


def _without_unfinished(raw: RawBars, log: Log) -> RawBars:
    """Drop a last bar whose period is still running, unless the dates asked for end on its very day."""
    last, now = raw.dates[-1], _now(raw)
    if len(raw) < 2 or now - last > 32 * DAY or raw.dates[-2] > now:
        return raw
    step, day = np.median(np.diff(raw.dates[-20:])), last.astype("datetime64[D]")
    if step > 27 * DAY:
        end = last.astype("datetime64[M]") + 1
    elif step > 5 * DAY:
        end = np.busday_offset(day, 0, "forward", weekmask="Fri") + 1
    else:
        end = last + min(step, DAY)
    if end <= now or log.span.last.astype("datetime64[D]") == day:
        return raw
    log.on(last, f"the last bar may be unfinished, and was dropped. If it is whole, give --end {spell(day)}.")
    return raw[:-1]


def _now(raw: RawBars) -> np.datetime64:
    """The time on the bars' clock if its zone is known, or else on this machine's."""
    if raw.utc is None:
        return np.datetime64(datetime.datetime.now())
    return pd.Timestamp.now("UTC").to_datetime64() + (raw.dates[-1] - raw.utc[-1])
