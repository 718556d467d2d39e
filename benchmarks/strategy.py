"""The whole `FollowOnStrategy` on `BarFeed` against a strategy that does nothing on `PandasData`."""

import backtrader as bt
from timing import best_time, print_table

from kbars.data import BarFeed, load_prices, simulate_prices
from kbars.strategies import FollowOnStrategy


def run(prices, feed, strategy, options):
    cerebro = bt.Cerebro(**options)
    for symbol, bars in prices.items():
        cerebro.adddata(feed(dataname=bars), symbol)
    cerebro.addstrategy(strategy)
    cerebro.run()


def measure(name, prices, **options):
    bars = sum(map(len, prices.values()))
    ours = best_time(lambda: run(prices, BarFeed, FollowOnStrategy, options), 2)[0] / bars
    theirs = best_time(lambda: run(prices, bt.feeds.PandasData, bt.Strategy, options), 2)[0] / bars
    return name, f"{ours * 1e6:.0f}", f"{theirs * 1e6:.0f}", f"{theirs / ours:.1f}x"


def cases():
    nasdaq = load_prices("sample:nasdaq")
    yield measure("NASDAQ, 5,031 bars", nasdaq)
    yield measure("NASDAQ, no observers", nasdaq, stdstats=False)
    yield measure("NASDAQ, bar by bar", nasdaq, preload=False)
    yield measure("50,000 hourly bars", simulate_prices(50_000, frequency="h"))
    yield measure("30 feeds of 2,000 bars", simulate_prices(2000, 30))


if __name__ == "__main__":
    print_table("backtrader", ["Case", "kbars, µs a bar", "Doing nothing", "Ratio"], cases())
