"""Turn one symbol's table into sound, adjusted bars, noting every change."""

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from .adjust import adjust, keep_events
from .jumps import repair_spikes, review_jumps, review_wicks
from .notes import Log, spell
from .prices import OHLC
from .stamps import note_holes, whole_days, without_filled_weekends, without_unfinished
from .table import Table, Trust

_FAR = 1.25  # a price this many times outside its own bar's range is no matter of rounding


def clean_bars(table: Table, log: Log, adjusted: bool) -> pd.DataFrame | None:
    """Bars that are sorted, positive, possible and adjusted, or None if no row has a price."""
    table = _priced_rows(table, log)
    if not len(table):
        return None
    table.dates = whole_days(table, log)
    table = _in_order(table, log)
    if table.trust < Trust.FULL:
        table = without_filled_weekends(table, log)
    note_holes(table.dates, log)
    if table.trust < Trust.FETCHED:
        table = without_unfinished(table, log)
    if "past_split" in table.columns:
        table.trust = max(table.trust, Trust.YAHOO)
    if adjusted:
        table.trust = Trust.FULL
    table.columns = dict(table.columns)
    _fill_gaps(table, log)
    stated = adjust(table, log, adjusted) or table.trust >= Trust.YAHOO
    if table.trust < Trust.FULL:
        repair_spikes(table, log, stated)
    _make_possible(table, log)
    if table.trust < Trust.FULL:
        review_wicks(table, log)
        review_jumps(table, log, stated)
    names = [*(name for name in OHLC if name in table.columns), *(name for name in table.columns if name not in OHLC)]
    values = np.array([table.columns[name] for name in names])
    if not (values[: sum(name in OHLC for name in names)] < np.inf).all() or not values[0].all():
        raise KbarsError(f"{log.symbol}: adjusting gives prices of zero or infinity. Check its splits and dividends.")
    return pd.DataFrame(values.T, pd.DatetimeIndex(table.dates, name="date", copy=True), names, copy=False)


def _positive(values: Array) -> Array:
    return (values > 0) & (values < np.inf)


def _priced_rows(table: Table, log: Log) -> Table:
    close = table.columns["close"]
    if (priced := _positive(close)).all():
        return table[:]
    if not priced.any():
        return table[priced]
    dates, missing = table.dates, np.isnan(close)
    first, last = dates[priced].min(), dates[priced].max()
    # Blanks before a listing and after its end only pad a wide table.
    blank = np.all([np.isnan(values) for values in table.columns.values()], axis=0)
    log.count(dates[missing & ~(blank & ((dates < first) | (dates > last)))], "rows dropped for having no close")
    lost = (close < 0) | ((close == 0) & (dates > last))
    log.count(dates[~priced & ~missing & ~lost], "rows dropped for a zero or infinite close")
    log.count(dates[lost], "rows dropped for a close of zero or less, which hides the loss if it was real", True)
    return keep_events(table, priced)


def _in_order(table: Table, log: Log) -> Table:
    """Oldest first, with one row for each date: the last that was written."""
    ticks = table.dates.view(np.int64)
    if ticks[0] > ticks[-1]:
        table, ticks = table[::-1], ticks[::-1]
    if (ticks[1:] > ticks[:-1]).all():
        return table
    table = table[np.argsort(ticks, kind="stable")]
    repeated = np.append(table.dates[1:] == table.dates[:-1], False)
    prices = np.array([values for name, values in table.columns.items() if name in OHLC])
    differs = repeated & ~np.isclose(prices, np.roll(prices, -1, axis=1), 1e-6, 0, equal_nan=True).all(axis=0)
    if differs.sum() > max(2, 0.05 * len(table)):
        first = spell(table.dates[differs][0])
        raise KbarsError(
            f"{log.symbol}: {differs.sum():,} rows repeat a date with other prices, the first on {first}. "
            "Add a column headed symbol or time, or keep one row for each date."
        )
    log.count(table.dates[repeated & ~differs], "repeated rows dropped")
    log.count(table.dates[differs], "rows dropped because a later row has the same date and other prices", True)
    return table[~repeated]


def _fill_gaps(table: Table, log: Log) -> None:
    """Put the close in place of a bad open, high or low. An order then fills at that close, a price that traded."""
    columns, patched = table.columns, np.zeros(len(table), bool)
    for name in ("open", "high", "low"):
        if name not in columns or (sound := _positive(columns[name])).all():
            continue
        if not sound.any():
            del columns[name]
            log.add(f"column {name} left out, since it has no prices.")
            continue
        ends = columns.get("open", columns["close"]), columns["close"]
        stand_in = {"open": ends[1], "high": np.maximum(*ends), "low": np.minimum(*ends)}[name]
        columns[name], patched = np.where(sound, columns[name], stand_in), patched | ~sound
    what = "bars whose missing, zero or negative open, high or low was filled in from the close"
    log.count(table.dates[patched], what, patched.sum() > max(5, 0.02 * len(table)))


def _make_possible(table: Table, log: Log) -> None:
    columns = table.columns
    if not set(OHLC) <= set(columns):
        return
    open_, high, low, close = (columns[name] for name in OHLC)
    if not ((np.maximum(open_, close) > high) | (np.minimum(open_, close) < low)).any():
        return
    top, bottom = np.maximum(high, low), np.minimum(high, low)
    far_open, far_close = ((price > top * _FAR) | (price < bottom / _FAR) for price in (open_, close))
    columns["open"] = open_ = np.where(far_open & ~far_close, close, open_)
    log.count(table.dates[far_open & ~far_close], "opens far outside their bar's range replaced by the close")
    columns["high"], columns["low"] = np.max([open_, top, close], axis=0), np.min([open_, bottom, close], axis=0)
    widened = (columns["high"] > high * (1 + 1e-9)) | (columns["low"] < low * (1 - 1e-9))
    log.count(table.dates[widened & ~far_close], "bars widened to hold their open and close", widened.mean() > 0.3)
    log.count(table.dates[far_close], "bars widened to hold a close far outside their range", True)
