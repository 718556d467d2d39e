"""Adjusted daily bars from Yahoo.

Every dividend rescales all earlier adjusted prices. So a symbol's history is always fetched and stored whole,
in one request, and never extended.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ..base.errors import KbarsError
from . import downloads
from .batches import Batch, update
from .download_settings import DOWNLOAD_THREADS, SETTLING_MINUTES, TIMEOUT_SECONDS
from .downloads import Download
from .notes import Log
from .prices import OHLC, Prices
from .span import ALL_TIME, Span
from .yahoo_client import Client, YahooError

_DAY = pd.Timedelta(days=1)
_UNFINISHED = "unfinished"  # a column of the stored table


def fetch_histories(
    tickers: Iterable[str], span: Span = ALL_TIME, refresh: bool = False, threads: int = DOWNLOAD_THREADS
) -> Batch:
    """Bring the cache up to date as far as `span` reaches. With `refresh`, replace what is there in any case."""
    last_day = span.last.astype("datetime64[D]")

    def suffices(stored: Download) -> bool:
        reaches_end = stored.table.index[~stored.table[_UNFINISHED]][-1].to_datetime64() >= last_day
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


def finished_bars(batch: Batch, span: Span = ALL_TIME) -> Prices:
    """The finished bars in `span` of a batch of histories: adjusted, on the exchange's own dates, and not cleaned."""
    bars, log = {}, Log(span=span)
    log.extend(batch.log.notes, batch.log.doubts)
    for symbol, download in batch.downloads.items():
        table = span.cut(download.table)
        unfinished = table[_UNFINISHED].to_numpy()
        bars[symbol] = table.loc[~unfinished, [*OHLC, "volume"]]
        log.about(symbol).count(table.index.to_numpy()[unfinished], "unfinished bars dropped")
    return Prices(bars, log.notes, log.doubts)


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
