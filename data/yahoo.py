"""Adjusted daily bars from Yahoo.

Every dividend rescales all earlier adjusted prices. So a symbol's history is always fetched and stored whole,
in one request, and never extended.
"""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ..base.errors import KbarsError
from . import downloads
from .batches import Batch, update
from .download_settings import DOWNLOAD_THREADS, SETTLING_MINUTES, TIMEOUT_SECONDS
from .downloads import Download
from .prices import OHLC
from .records import parse_days
from .yahoo_client import Client, YahooError

_DAY = pd.Timedelta(days=1)
_UNFINISHED = "unfinished"  # a column of the stored table


def read_yahoo(
    tickers: Iterable[str], start: str | datetime.date | None = None, end: str | datetime.date | None = None
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Read tickers' bars from the cache, or from Yahoo where the cache does not reach `end`.

    Parameters
    ----------
    tickers : iterable of str
        `index:sp500` and `index:nifty50` stand for today's members.
    start, end : str or date, optional
        Both are included.

    Returns
    -------
    tables : dict
        For each standard symbol, adjusted `open`, `high`, `low`, `close` and `volume` on the exchange's own dates.
        Bad rows are as Yahoo gave them.
    notes : list of str
        The symbols that were left out or not updated, and why. If none could be read, that is a `KbarsError`.
    """
    return tables_of(fetch_histories(tickers, end), start, end)


def fetch_histories(
    tickers: Iterable[str],
    end: str | datetime.date | None = None,
    refresh: bool = False,
    threads: int = DOWNLOAD_THREADS,
) -> Batch:
    """Bring the cache up to date as far as `end`. With `refresh`, replace what is there in any case."""
    last = parse_days(end)[1]

    def suffices(stored: Download) -> bool:
        reaches_end = last is not None and _finished(stored.table).index[-1] >= last
        return not refresh and (stored.current or reaches_end)

    def download(client: Client, symbol: str, old: Download | None) -> Download:
        new = client.ask(symbol, _history)
        if old is not None and not refresh and len(new.table) < len(old.table) / 2:
            raise KbarsError(
                f"Yahoo now has {len(new.table):,} bars where it had {len(old.table):,}. "
                f"To take them in place of the old, run kbars fetch --refresh {symbol}."
            )
        return new

    return update("prices", tickers, download, suffices, threads)


def tables_of(
    batch: Batch, start: str | datetime.date | None, end: str | datetime.date | None
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The finished bars of a batch of histories from `start` to `end`, and its notes."""
    span = slice(parse_days(start)[0], parse_days(end)[1])
    tables, notes = {}, list(batch.notes)
    for symbol, download in batch.downloads.items():
        table = download.table.loc[span]
        tables[symbol] = _finished(table)
        notes += [f"{symbol}: the unfinished bar of {day:%Y-%m-%d} dropped." for day in table.index[table[_UNFINISHED]]]
    return tables, notes


def _finished(table: pd.DataFrame) -> pd.DataFrame:
    return table[~table[_UNFINISHED]].drop(columns=_UNFINISHED)


def _history(ticker: Any) -> Download:
    fetched = downloads.now()
    history = ticker.history(period="max", auto_adjust=True, actions=False, timeout=TIMEOUT_SECONDS)
    if history.empty:
        raise YahooError("empty")
    table = history.rename(columns=str.lower)[[*OHLC, "volume"]].astype(float)
    table.index = pd.DatetimeIndex(history.index.tz_localize(None).normalize().to_numpy("datetime64[us]"), name="date")
    first_open, expires = _next_bar(fetched.tz_convert(history.index.tz), ticker.history_metadata)
    table[_UNFINISHED] = table.index >= first_open
    if table[_UNFINISHED].all():
        raise YahooError("empty")
    return Download(table.sort_index(kind="stable"), fetched, expires.tz_convert("UTC"))


def _next_bar(local: pd.Timestamp, metadata: Mapping[str, Any]) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The first day whose bar is not final at the exchange's time `local`, and when to look again.

    Today's bar is final some time after the bell. Where Yahoo gives no bell for today, it is final at midnight.
    """
    today = local.tz_localize(None).normalize()
    midnight = (today + _DAY).tz_localize(local.tz, ambiguous=True, nonexistent="shift_forward")
    bell = (metadata.get("currentTradingPeriod") or {}).get("regular", {}).get("end")
    if not isinstance(bell, pd.Timestamp) or bell.tz_convert(local.tz).date() != local.date():
        # Just after midnight the bell may still be yesterday's, so look again before today's could have rung.
        return today, min(midnight, local + pd.Timedelta(hours=6))
    final = bell + pd.Timedelta(minutes=SETTLING_MINUTES)
    return (today + _DAY, midnight) if local >= final else (today, min(final, midnight))
