"""The one way in for prices.

A bar's way from a file: `sources` finds the file, `files` opens it, `grid` splits it into cells, `extract` reads those
as `RawBars`, and `clean` makes them a frame. Each step adds to a `Log` what it changed.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from ..base.errors import KbarsError
from .cells import Notation
from .clean import clean_bars
from .clean_dates import share_a_clock
from .notes import Log
from .prices import Prices
from .raw import RawBars, by_symbol, join
from .sources import Gathering
from .sources import Source as Source
from .span import ALL_TIME, parse_span
from .span import DateLike as DateLike
from .symbols import Renames, load_renames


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
    notation, log = Notation(date_order, decimal), Log(span=parse_span(start, end))
    gathering = Gathering(notation, load_renames(renames), log)
    with np.errstate(all="ignore"):  # absurd numbers overflow, and are refused once they have
        gathering.add(source)
        gathering.fetch_tickers()
        found = _clean(gathering.raw, adjusted, log)
    for earlier in gathering.clean:
        if twice := found.keys() & earlier.keys():
            raise _twice(min(twice))
        found |= earlier
        log.extend(earlier.notes, earlier.doubts)
    if not found:
        raise KbarsError(f"There are no bars to read. {' '.join(log.notes[:1])}".strip())
    prices = Prices(found, dict.fromkeys(log.notes), dict.fromkeys(log.doubts))
    if log.span is not ALL_TIME and not (prices := prices.within(log.span)):
        raise KbarsError(f"There are no bars from {start or 'the start'} to {end or 'the end'}.")
    return prices


def _clean(raw: list[RawBars], adjusted: bool, log: Log) -> dict[str, pd.DataFrame]:
    """Each symbol's frame, which carries its own notes: a report may be given the frame alone."""
    parts = by_symbol(raw)
    logs = {symbol: Log(symbol, log.span) for symbol in parts}
    if len(parts) == 1:  # all that was noted on the sources is about this symbol
        logs[next(iter(parts))].extend(log.notes, log.doubts)
    joined = {symbol: _join(parts.pop(symbol), own) for symbol, own in logs.items()}
    share_a_clock(joined, logs)
    found = {}
    for symbol, own in logs.items():
        if (bars := clean_bars(joined.pop(symbol), own, adjusted)) is None:
            own.add("left out, since no row has a close above zero.")
        else:
            bars.attrs = own.attrs()
            found[symbol] = bars
        log.extend(own.notes, own.doubts)
    return found


def _join(parts: list[RawBars], log: Log) -> RawBars:
    """One symbol's history. Files may overlap, as yearly exports do; a sample or a download stands alone."""
    if len(parts) > 1:
        spans = sorted((part.dates.min(), part.dates.max()) for part in parts if len(part))
        if any(part.trust for part in parts) and any(a[1] >= b[0] for a, b in pairwise(spans)):
            raise _twice(log.subject)
        log.add(f"joined from {len(parts):,} sources, which must be adjusted alike.")
    return join(parts)


def _twice(symbol: str) -> KbarsError:
    return KbarsError(f"{symbol} comes from two sources. Give it once, or rename one.")
