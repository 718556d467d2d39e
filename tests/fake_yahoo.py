"""Made-up replies from Yahoo, given where curl_cffi would send a request, so that all of yfinance runs."""

import json
from collections import Counter, defaultdict
from contextlib import contextmanager
from urllib.parse import urlsplit

import pandas as pd
import pytest
from curl_cffi import requests

from kbars.data import download_settings, downloads, simulate_prices
from kbars.data.span import parse_span
from kbars.data.yahoo import fetch_histories, finished_bars

PAGE = "<html><body>Something went wrong</body></html>"


def read_yahoo(tickers, start=None, end=None):
    """Tickers' bars before any cleaning, and the notes."""
    span = parse_span(start, end)
    prices = finished_bars(fetch_histories(tickers, span), span)
    return prices, prices.notes


class FakeYahoo:
    """`faults[symbol]` lists what its next requests get: a status, `(status, body)`, or an exception."""

    def __init__(self):
        self.listings, self.infos, self.faults = {}, {}, defaultdict(list)
        self.every_request = None  # a fault for all of them
        self.histories, self.requests = Counter(), Counter()
        self.now = pd.Timestamp("2024-06-15 12:00", tz="UTC")

    def add(self, symbol, n_bars=60, last="2024-06-14", zone="America/New_York", bell=None, seed=0):
        """List a symbol, and return its bars, which a test may then change."""
        bars = next(iter(simulate_prices(n_bars, seed=seed).values()))[["open", "high", "low", "close"]]
        bars = bars.set_axis(pd.bdate_range(end=last, periods=n_bars, name="date", unit="us"))
        bars = bars.assign(volume=1000.0, adj_close=bars["close"])
        self.listings[symbol] = bars, zone, bell
        return bars

    def answer(self, url, params):
        path = urlsplit(url).path
        symbol = params.get("symbols") or path.rsplit("/", 1)[-1]
        about_symbol = "/finance/" in path
        self.requests[symbol] += about_symbol
        fault = self.every_request or (self.faults[symbol].pop(0) if about_symbol and self.faults[symbol] else None)
        if isinstance(fault, BaseException):
            raise fault
        if fault:
            return fault if isinstance(fault, tuple) else (fault, PAGE)
        if "/chart/" in path:
            return self.chart(symbol, params)
        if "/quoteSummary/" in path:
            if symbol not in self.infos:
                return 404, {"quoteSummary": {"result": None, "error": {"code": "Not Found"}}}
            return 200, {"quoteSummary": {"result": [{"summaryDetail": self.infos[symbol]}], "error": None}}
        if path.endswith("/quote"):
            return 200, {"quoteResponse": {"result": [{"symbol": symbol}] * (symbol in self.infos), "error": None}}
        if "/timeseries/" in path:
            return 200, {"timeseries": {"result": [], "error": None}}
        return 200, "crumb"

    def chart(self, symbol, params):
        if symbol not in self.listings:
            error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
            return 404, {"chart": {"result": None, "error": error}}
        bars, zone, bell = self.listings[symbol]
        self.histories[symbol] += "period1" in params
        meta = {"currency": "USD", "instrumentType": "EQUITY", "exchangeTimezoneName": zone, "validRanges": ["1d"]}
        if bell:
            end = int(pd.Timestamp(bell, tz=zone).timestamp())
            meta["currentTradingPeriod"] = {
                "regular": {"start": end - 23400, "end": end, "gmtoffset": 0, "timezone": ""}
            }
        result = {"meta": meta, "indicators": {"quote": [{}]}}
        if len(bars):
            columns = bars.astype(object).where(bars.notna(), None).to_dict("list")
            result["timestamp"] = (bars.index + pd.Timedelta("09:30:00")).tz_localize(zone).as_unit("s").asi8.tolist()
            result["indicators"] = {"adjclose": [{"adjclose": columns.pop("adj_close")}], "quote": [columns]}
        return 200, {"chart": {"result": [result], "error": None}}


@contextmanager
def fake_yahoo(folder):
    """Put a `FakeYahoo` behind yfinance, with its clock for kbars', short waits, and yfinance's cache in `folder`."""
    import yfinance
    from yfinance.data import SingletonMeta

    fake = FakeYahoo()

    def request(session, method, url, params=None, **options):
        reply = requests.Response()
        reply.status_code, body = fake.answer(url, params or {})
        reply.url, reply.ok = url, reply.status_code < 400
        reply.content = (body if isinstance(body, str) else json.dumps(body)).encode()
        return reply

    yfinance.set_tz_cache_location(str(folder))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(requests.Session, "request", request)
        patch.setattr(SingletonMeta, "_instances", {})
        patch.setattr(yfinance.cache._TzCacheManager, "_tz_cache", None)
        patch.setattr(yfinance.cache._CookieCacheManager, "_Cookie_cache", None)
        patch.setattr(download_settings, "FIRST_WAIT_SECONDS", 0.0001)
        patch.setattr(downloads, "now", lambda: fake.now)
        yield fake
