"""The one way in for prices."""

import datetime
import re
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..base.errors import KbarsError, require_choice
from .clean import clean_bars
from .notes import Log
from .prices import Prices
from .settings import DATE_ORDERS, DECIMAL_MARKS
from .sources import Gathering
from .sources import Source as Source
from .stamps import share_a_clock
from .symbols import Renames, load_renames, standard_symbol
from .table import Table, Trust, by_symbol, join
from .tables import Reading

DateLike: TypeAlias = str | datetime.date | None

_ALL_TIME = np.datetime64("0001", "us"), np.datetime64("9999", "us")


def load_prices(
    source: Source,
    start: DateLike = None,
    end: DateLike = None,
    *,
    date_order: str | None = None,
    decimal: str | None = None,
    adjusted: bool = False,
    renames: Renames = None,
) -> Prices:
    """Read prices into clean, adjusted bars.

    Parameters
    ----------
    source : path, ticker, DataFrame, mapping from symbol to DataFrame, or a list of those
        A CSV, TSV, xlsx or Parquet file, a folder or a glob of them, a Yahoo ticker, or `sample:nasdaq`,
        `sample:sp500` or `sample:stocks`. What this function returned is taken as it is.
    start, end : str or date, optional
        Both are included: `end="2015"` keeps all of 2015. Files are cleaned whole, and then cut.
    date_order : {"dmy", "mdy", "ymd"}, optional
    decimal : {".", ","}, optional
        Needed only where a file could mean either, and then the error says so.
    adjusted : bool
        The prices are adjusted and sound: look for no splits or spikes, and apply no split or dividend column.
    renames : mapping from old to new symbol, or a file with the columns `old` and `new`
        Histories under both symbols are joined.

    Returns
    -------
    Prices
        A frame for each symbol, with `open`, `high`, `low`, `close` (or `close` alone) and the source's
        other numeric columns. Its `notes` list all that was dropped, repaired or doubted.
    """
    for name, value, choices in (("date_order", date_order, DATE_ORDERS), ("decimal", decimal, DECIMAL_MARKS)):
        if value is not None:
            require_choice(name, value, choices)
    first, last = _span(start, end)
    new_names, reading = load_renames(renames), Reading(date_order, decimal)
    gathering = Gathering(reading)
    with np.errstate(all="ignore"):  # absurd numbers overflow, and are refused once they have
        gathering.add(source)
        if gathering.tickers:
            _fetch(gathering, new_names, start, end)
        for table in gathering.tables:
            table.symbols = [_renamed(symbol, new_names, reading) for symbol in table.symbols]
        found = _clean(gathering.tables, first, last, adjusted, reading)
    for prices in gathering.clean:
        reading.notes += prices.notes
        reading.doubts += prices.doubts
        for old, bars in prices.items():
            if (symbol := _renamed(old, new_names, reading)) in found:
                raise _twice(symbol)
            found[symbol] = bars if symbol == old else _labelled(bars.copy(deep=False), symbol, reading)
    if not found:
        raise KbarsError(f"There are no bars to read. {' '.join(reading.notes[:1])}".strip())
    if start is not None or end is not None:
        found = {symbol: bars.loc[first:last] for symbol, bars in found.items()}
    reading.notes += [f"{name}: left out, with no bars in the dates asked for." for name in found if found[name].empty]
    found = {symbol: bars for symbol, bars in found.items() if not bars.empty}
    if not found:
        raise KbarsError(f"There are no bars from {start or 'the start'} to {end or 'the end'}.")
    return Prices(found, dict.fromkeys(reading.notes), dict.fromkeys(reading.doubts))


def _span(start: DateLike, end: DateLike) -> tuple[np.datetime64, np.datetime64]:
    first = _ALL_TIME[0] if start is None else _period(start, "start").start_time.to_datetime64()
    last = _ALL_TIME[1] if end is None else _period(end, "end").end_time.floor("us").to_datetime64()
    return first.astype("datetime64[us]"), last.astype("datetime64[us]")


def _period(date: DateLike, name: str) -> pd.Period:
    """The whole year, month, day or instant that `date` spells."""
    try:
        either_order = re.match(r"\d\d?[-/.]\d\d?[-/.]", str(date))
        period = None if either_order else pd.Period(str(date).removesuffix(" 00:00:00"))
    except ValueError:
        period = None
    if not isinstance(period, pd.Period):
        raise KbarsError(f"{name} must be a date such as 2015-12-31, not {date!r}.")
    return period


def _fetch(gathering: Gathering, new_names: dict[str, str], start: DateLike, end: DateLike) -> None:
    from .yahoo import read_yahoo

    tickers = dict.fromkeys(_renamed(standard_symbol(each), new_names, gathering.reading) for each in gathering.tickers)
    frames, notes = read_yahoo(list(tickers), start, end)
    for note in notes:
        gathering.reading.note(note, note.partition(":")[0] not in frames or ": not updated" in note)
    for symbol, frame in frames.items():
        if len(frame):
            gathering.add_frame(frame, symbol, Trust.FETCHED)


def _renamed(symbol: str, new_names: dict[str, str], reading: Reading) -> str:
    if not new_names or (new := new_names.get(standard_symbol(symbol))) is None:
        return symbol
    reading.note(f"{new}: renamed from {symbol}.")
    return new


def _clean(
    tables: list[Table], first: np.datetime64, last: np.datetime64, adjusted: bool, reading: Reading
) -> dict[str, pd.DataFrame]:
    joined, logs, found = {}, {}, {}
    for symbol, parts in by_symbol(tables).items():
        logs[symbol] = Log(symbol, first, last)
        if len(parts) > 1:
            spans = sorted((part.dates.min(), part.dates.max()) for part in parts if len(part))
            if any(part.trust for part in parts) and any(a[1] >= b[0] for a, b in pairwise(spans)):
                raise _twice(symbol)
            logs[symbol].add(f"joined from {len(parts):,} sources, which must be adjusted alike.")
        joined[symbol] = join(parts)
    share_a_clock(joined, logs)
    about_sources = Reading(notes=reading.notes.copy(), doubts=reading.doubts.copy())
    for symbol, log in logs.items():
        if (bars := clean_bars(joined.pop(symbol), log, adjusted)) is None:
            log.add("left out, since no row has a close above zero.")
        else:
            found[symbol] = _labelled(bars, symbol, about_sources if len(logs) == 1 else Reading(), log)
        reading.notes += log.notes
        reading.doubts += log.doubts
    return found


def _labelled(bars: pd.DataFrame, symbol: str, *records: Reading | Log) -> pd.DataFrame:
    """The frame with its symbol and notes attached, so that they reach a report that is given the frame alone."""
    attrs = {name: tuple(text for each in records for text in getattr(each, name)) for name in ("notes", "doubts")}
    bars.attrs = {"symbol": symbol, **{name: texts for name, texts in attrs.items() if texts}}
    return bars


def _twice(symbol: str) -> KbarsError:
    return KbarsError(f"{symbol} comes from two sources. Give it once, or rename one.")
