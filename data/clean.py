"""Turn one symbol's raw bars into a sound, adjusted frame, noting every change."""

from functools import lru_cache

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from .adjust import adjust, keep_events
from .clean_dates import clean_dates
from .jumps import repair_spikes, review_jumps, review_wicks
from .notes import Log
from .prices import OHLC
from .raw import RawBars, Trust
from .timing import DAY, FROZEN_BARS, HOLE_DAYS

_FAR = 1.25  # a price this many times outside its own bar's range is no matter of rounding


def clean_bars(raw: RawBars, log: Log, adjusted: bool) -> pd.DataFrame | None:
    """Bars that are sorted, positive, possible and adjusted, or None if no row has a price."""
    raw = _priced_rows(raw, log)
    if not len(raw):
        return None
    raw = clean_dates(raw, log)
    if "past_split" in raw.columns:
        raw.trust = max(raw.trust, Trust.YAHOO)
    if adjusted:
        raw.trust = Trust.FULL
    _fill_gaps(raw, log)
    stated = adjust(raw, log, adjusted) or raw.trust >= Trust.YAHOO
    if raw.trust < Trust.FULL:
        repair_spikes(raw, log, stated)
    _make_possible(raw, log)
    if raw.trust < Trust.FULL:
        review_wicks(raw, log)
        review_jumps(raw, log, stated)
    _note_frozen(raw, log)
    return _frame(raw, log.subject)


def _note_frozen(raw: RawBars, log: Log) -> None:
    """Doubt closes that stand still for weeks."""
    close = raw.columns["close"]
    if not (close[FROZEN_BARS:] == close[:-FROZEN_BARS]).any():
        return
    starts = np.flatnonzero(np.diff(close, prepend=0))
    ends = np.append(starts[1:], len(close)) - 1
    frozen = (ends - starts >= FROZEN_BARS) & (raw.dates[ends] - raw.dates[starts] > HOLE_DAYS * DAY)
    what = "bars in weeks of one unchanged close, as in a suspension, when no order could really fill"
    log.count(raw.dates[frozen.repeat(ends - starts + 1)], what, True)


def _frame(raw: RawBars, symbol: str) -> pd.DataFrame:
    prices = [name for name in OHLC if name in raw.columns]
    names = (*prices, *(name for name in raw.columns if name not in OHLC))
    values = np.array([raw.columns[name] for name in names])
    if not _all_positive(values[: len(prices)]):
        raise KbarsError(f"{symbol}: adjusting gives prices of zero or infinity. Check its splits and dividends.")
    index = pd.DatetimeIndex(raw.dates, name="date", copy=True)
    return pd.DataFrame(values.T, index, _column_index(names).view(), copy=False)


@lru_cache(16)
def _column_index(names: tuple[str, ...]) -> pd.Index:
    """pandas takes longer to make an index of text than to make the rest of a frame."""
    return pd.Index(names)


def _positive(values: Array) -> Array:
    return (values > 0) & (values < np.inf)


def _all_positive(values: Array) -> bool:
    """`_positive(values).all()` in half the time, for the many columns that are sound."""
    return bool(not values.size or 0 < values.min() <= values.max() < np.inf)


def _priced_rows(raw: RawBars, log: Log) -> RawBars:
    """The rows with a close. The steps that follow replace its arrays, and never write into the source's."""
    close = raw.columns["close"]
    if _all_positive(close):
        return raw[:]
    if not (priced := _positive(close)).any():
        return raw[priced]
    dates, missing = raw.dates, np.isnan(close)
    first, last = dates[priced].min(), dates[priced].max()
    # Blanks before a listing and after its end only pad a wide table.
    blank = np.all([np.isnan(values) for values in raw.columns.values()], axis=0)
    log.count(dates[missing & ~(blank & ((dates < first) | (dates > last)))], "rows dropped for having no close")
    lost = (close < 0) | ((close == 0) & (dates > last))
    log.count(dates[~priced & ~missing & ~lost], "rows dropped for a zero or infinite close")
    log.count(dates[lost], "rows dropped for a close of zero or less, which hides the loss if it was real", True)
    return keep_events(raw, priced)


def _fill_gaps(raw: RawBars, log: Log) -> None:
    """Put the close in place of a bad open, high or low. An order then fills at that close, a price that traded."""
    columns, patched = raw.columns, np.zeros(len(raw), bool)
    for name in ("open", "high", "low"):
        if name not in columns or _all_positive(columns[name]):
            continue
        if not (sound := _positive(columns[name])).any():
            del columns[name]
            log.add(f"column {name} left out, since it has no prices.")
            continue
        ends = columns.get("open", columns["close"]), columns["close"]
        stand_in = {"open": ends[1], "high": np.maximum(*ends), "low": np.minimum(*ends)}[name]
        columns[name], patched = np.where(sound, columns[name], stand_in), patched | ~sound
    what = "bars whose missing, zero or negative open, high or low was filled in from the close"
    log.count(raw.dates[patched], what, patched.sum() > max(5, 0.02 * len(raw)))


def _make_possible(raw: RawBars, log: Log) -> None:
    """Make each bar's high and low hold its open and close."""
    columns = raw.columns
    if not set(OHLC) <= set(columns):
        return
    open_, high, low, close = (columns[name] for name in OHLC)
    if not ((np.maximum(open_, close) > high) | (np.minimum(open_, close) < low)).any():
        return
    top, bottom = np.maximum(high, low), np.minimum(high, low)
    far_open, far_close = ((price > top * _FAR) | (price < bottom / _FAR) for price in (open_, close))
    columns["open"] = open_ = np.where(far_open & ~far_close, close, open_)
    log.count(raw.dates[far_open & ~far_close], "opens far outside their bar's range replaced by the close")
    columns["high"], columns["low"] = np.max([open_, top, close], axis=0), np.min([open_, bottom, close], axis=0)
    widened = (columns["high"] > high * (1 + 1e-9)) | (columns["low"] < low * (1 - 1e-9))
    log.count(raw.dates[widened & ~far_close], "bars widened to hold their open and close", widened.mean() > 0.3)
    log.count(raw.dates[far_close], "bars widened to hold a close far outside their range", True)
