"""Today's fundamentals from Yahoo. Each day's are added to the cache, which so grows into a history."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from . import downloads
from .batches import Batch, update
from .download_settings import DOWNLOAD_THREADS
from .downloads import Download
from .snapshots import COLUMNS, MEASURES
from .yahoo_client import Client, YahooError

_KEYS = {"pe": "trailingPE", "dividend_rate": "dividendRate", "price_to_book": "priceToBook", "market_cap": "marketCap"}
_CENTS = ("GBp", "ZAc", "ILA")  # prices are in hundredths of the currency that dividends are in


def read_quotes(tickers: Iterable[str]) -> tuple[pd.DataFrame, list[str]]:
    """A table of `COLUMNS` with a row for each symbol and each day on which it was fetched, and the notes."""
    batch = fetch_quotes(tickers)
    return pd.concat([each.table for each in batch.downloads.values()], ignore_index=True), batch.log.notes


def fetch_quotes(tickers: Iterable[str], refresh: bool = False, threads: int = DOWNLOAD_THREADS) -> Batch:
    """Add today's fundamentals to the cache, where they are not there yet."""
    return update("fundamentals", tickers, _download, lambda stored: stored.current and not refresh, threads)


def _download(client: Client, symbol: str, old: Download | None) -> Download:
    info, fetched = client.ask(symbol, _info), downloads.now()
    try:
        local = fetched.tz_convert(info["exchangeTimezoneName"])
    except (KeyError, TypeError, ValueError):
        local = fetched
    today = local.tz_localize(None).normalize()
    row = {name: _number(info, key) for name, key in _KEYS.items()}
    row |= {"symbol": symbol, "date": today, "dividend_yield": _yield(info), "sector": info.get("sector") or None}
    table = pd.DataFrame([row], columns=COLUMNS).astype({"sector": "str", "date": "datetime64[us]"})
    if table[[*MEASURES, "sector"]].isna().all(axis=None):
        raise YahooError("empty")
    if old is not None:
        table = pd.concat([old.table[old.table["date"] != today], table], ignore_index=True)
    return Download(table, fetched, fetched + (today + pd.Timedelta(days=1) - local.tz_localize(None)))


def _info(ticker: Any) -> Mapping[str, Any]:
    info = ticker.info or {}
    if not info.keys() - {"trailingPegRatio"}:  # yfinance adds that key to an empty answer
        raise YahooError("unknown")
    return info


def _number(info: Mapping[str, Any], key: str) -> float:
    """A finite value, or NaN. Yahoo also sends `{}` and the text "Infinity"."""
    try:
        value = float(info[key])
    except (KeyError, TypeError, ValueError):
        return math.nan
    return value if math.isfinite(value) else math.nan


def _yield(info: Mapping[str, Any]) -> float:
    """The yield as a fraction. One of Yahoo's two services gives a percentage, and yfinance does not say which."""
    prices = (_number(info, key) for key in ("currentPrice", "regularMarketPrice", "previousClose"))
    price = next((price for price in prices if price > 0), math.nan) / (100 if info.get("currency") in _CENTS else 1)
    implied, given = _number(info, "dividendRate") / price, _number(info, "dividendYield")
    if math.isnan(given):
        return implied
    reference = next((each for each in (implied, _number(info, "yield")) if each > 0), None)
    if reference is None or given == 0:
        return given / 100
    return next((reading for reading in (given / 100, given) if 1 / 3 < reading / reference < 3), math.nan)
