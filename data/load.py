"""The one way in for prices."""

import datetime
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ..base.errors import KbarsError
from ..base.files import PathLike
from .clean import clean_bars
from .prices import Prices, symbol_of
from .samples import PREFIX, read_sample
from .tables import read_file, split_table

Source: TypeAlias = "PathLike | pd.DataFrame | Mapping[str, pd.DataFrame] | Sequence[Source]"
DateLike: TypeAlias = str | datetime.date | None


def load_prices(
    source: Source,
    start: DateLike = None,
    end: DateLike = None,
    *,
    date_order: str | None = None,
    decimal: str | None = None,
    adjusted: bool = False,
) -> Prices:
    """Read prices into clean, adjusted bars.

    Parameters
    ----------
    source : path, DataFrame, mapping from symbol to DataFrame, or a list of those
        A CSV or Parquet file, or `sample:nasdaq`, `sample:sp500` or `sample:stocks`. What this
        function returned is taken as it is.
    start, end : str or date, optional
        Both are included: `end="2015"` keeps all of 2015.

    Returns
    -------
    Prices
        A frame for each symbol, with `open`, `high`, `low`, `close` (or `close` alone) and the source's
        other numeric columns. Its `notes` list all that was dropped, repaired or doubted.
    """
    first, last = _period(start, "start"), _period(end, "end")
    span = slice(first and first.start_time, last and last.end_time.floor("us"))
    found, notes = {}, []
    for prices in _read(source):
        notes += prices.notes
        for symbol, bars in prices.items():
            if symbol in found:
                raise KbarsError(f"{symbol} comes from two sources. Give it once, or rename one.")
            found[symbol] = bars.loc[span] if first or last else bars
    notes += [f"{symbol}: left out, with no bars in the dates asked for." for symbol in found if found[symbol].empty]
    found = {symbol: bars for symbol, bars in found.items() if not bars.empty}
    if not found:
        raise KbarsError(f"There are no bars from {start or 'the start'} to {end or 'the end'}.")
    return Prices(found, notes)


def _period(date: DateLike, name: str) -> pd.Period | None:
    """The whole year, month, day or instant that `date` spells."""
    if date is None:
        return None
    try:
        return pd.Period(str(date).removesuffix(" 00:00:00"))
    except ValueError as error:
        raise KbarsError(f"{name} must be a date such as 2015-12-31, not {date!r}.") from error


def _read(source: Source) -> Iterator[Prices]:
    if isinstance(source, Prices):
        yield source
    elif isinstance(source, pd.DataFrame):
        yield _clean(source, symbol_of(source))
    elif isinstance(source, Mapping):
        yield from (_clean(table, symbol) for symbol, table in source.items())
    elif isinstance(source, str) and source.lower().startswith(PREFIX):
        yield from _read(read_sample(source))
    elif isinstance(source, str | os.PathLike):
        yield _clean(read_file(Path(source)), Path(source).stem)
    elif isinstance(source, Sequence):
        for each in source:
            yield from _read(each)
    else:
        raise KbarsError(f"Cannot read prices from a {type(source).__name__}. Give a path or a DataFrame.")


def _clean(table: pd.DataFrame, name: str) -> Prices:
    cleaned = {symbol: clean_bars(rows, symbol) for symbol, rows in split_table(table, name).items()}
    notes = [note for _, notes in cleaned.values() for note in notes]
    return Prices({symbol: bars for symbol, (bars, _) in cleaned.items()}, notes)
