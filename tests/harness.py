"""Small tools that many tests share."""

import backtrader as bt
import numpy as np
import pandas as pd

from kbars.data import BarFeed, simulate_prices

OHLC = ["open", "high", "low", "close"]


def simulated(n_bars=300, **settings):
    return simulate_prices(n_bars, **settings)["SIM"]


def make_bars(opens, closes, start="2020-01-06"):
    opens, closes = np.array(opens, float), np.array(closes, float)
    columns = {"open": opens, "high": np.maximum(opens, closes), "low": np.minimum(opens, closes), "close": closes}
    return pd.DataFrame(columns, pd.bdate_range(start, periods=len(opens), name="date"))


def with_stale_opens(bars):
    bars = bars.assign(open=bars["close"].shift().fillna(bars["open"]))
    return bars.assign(high=bars[OHLC].max(axis=1), low=bars[OHLC].min(axis=1))


class LiveFeed(BarFeed):
    """Says that it is live, and has no bar ready on every other call."""

    ready = False

    def islive(self):
        return True

    def _load(self):
        self.ready = not self.ready
        return super()._load() if self.ready else None


class Trace(bt.Analyzer):
    """Keeps `read(strategy)` for each step, by date."""

    params = (("read", None),)

    def start(self):
        self.rets = {}

    def next(self):
        self.rets[self.strategy.datetime.datetime()] = self.p.read(self.strategy)


class Holder(bt.Strategy):
    """Holds one indicator on each feed, and trades nothing."""

    params = (("indicator", None), ("settings", {}))

    def __init__(self):
        self.held = [self.p.indicator(feed, **self.p.settings) for feed in self.datas]


def equity_of(strategy):
    return strategy.broker.getvalue()


def run(frames, strategy, params=None, *, read=equity_of, feed=BarFeed, add="adddata", broker=None, **options):
    """Run a strategy; return it, and what `read` gave at each step. `resampledata` and `replaydata` make weeks."""
    cerebro = bt.Cerebro(**{"stdstats": False, **options})
    if broker:
        cerebro.broker = broker
    for name, bars in frames.items():
        extra = {} if add == "adddata" else {"timeframe": bt.TimeFrame.Weeks}
        getattr(cerebro, add)(feed(dataname=bars), name=name, **extra)
    cerebro.addstrategy(strategy, **(params or {}))
    cerebro.addanalyzer(Trace, read=read)
    (done,) = cerebro.run()
    return done, done.analyzers[0].rets


def values(trace):
    return np.array(list(trace.values()), float)
