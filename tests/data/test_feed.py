import datetime
from functools import partial

import backtrader as bt
import numpy as np
import pytest
from harness import run, simulated, values

from kbars.base import KbarsError
from kbars.data import BarFeed
from kbars.indicators import label_bars
from kbars.strategies import ClusterPortfolioStrategy


class Crossing(bt.Strategy):
    def __init__(self):
        self.average = bt.ind.SMA(period=5)

    def next(self):
        self.order_target_size(target=10 if self.data.close[0] > self.average[0] else -10)


def read(strategy):
    return [*(line[0] for line in strategy.data.lines), len(strategy.data), strategy.broker.getvalue()]


@pytest.mark.parametrize("frequency", ["B", "7min"])
@pytest.mark.parametrize(
    "options",
    [{}, {"runonce": False}, {"preload": False}, {"exactbars": 1}, {"oldsync": True}, {"cheat_on_open": True},
     {"add": "resampledata"}, {"add": "replaydata"}],
    ids=str,
)  # fmt: skip
def test_equals_pandas_data(options, frequency):
    frames = {"A": simulated(200, frequency=frequency)}
    strategy = bt.Strategy if "add" in options and frequency != "B" else Crossing
    ours, theirs = (run(frames, strategy, read=read, feed=f, **options)[1] for f in (BarFeed, bt.feeds.PandasData))
    np.testing.assert_array_equal(values(ours), values(theirs))


@pytest.mark.parametrize(
    "params",
    [
        {"fromdate": datetime.date(2000, 2, 1), "todate": datetime.date(2000, 6, 1)},
        {"filters": [bt.filters.HeikinAshi]},
    ],
    ids=["dates", "filter"],
)
def test_equals_pandas_data_with_feed_parameters(params):
    frames, feeds = {"A": simulated(200)}, (BarFeed, bt.feeds.PandasData)
    ours, theirs = (run(frames, Crossing, read=read, feed=partial(feed, **params))[1] for feed in feeds)
    np.testing.assert_array_equal(values(ours), values(theirs))


def test_blank_rows_are_left_out_and_midnight_in_tokyo_keeps_its_day():
    bars = simulated(20)
    padded = bars.iloc[5:15].reindex(bars.index).tz_localize("Asia/Tokyo")
    assert list(run({"A": padded}, bt.Strategy)[1]) == list(bars.index[5:15])


def test_timeframe_is_read_from_the_dates():
    frames = bt.TimeFrame
    for frequency, expected in {"h": (frames.Minutes, 60), "B": (frames.Days, 1), "W": (frames.Weeks, 1)}.items():
        feed = BarFeed(dataname=simulated(30, frequency=frequency))
        assert (feed._timeframe, feed._compression) == expected


def test_bad_bars_are_refused():
    bars = simulated(20)
    with pytest.raises(KbarsError, match="not after the one before"):
        BarFeed(dataname=bars.iloc[::-1])
    bars.iloc[3, 0] = 0
    with pytest.raises(KbarsError, match="SIM 2000-01-06: open is 0"):
        BarFeed(dataname=bars)


def test_a_price_too_large_to_cluster_is_called_so():
    bars = simulated(20)
    with pytest.raises(KbarsError, match=r"high is .*e\+20\d. That is too large"):
        label_bars(bars.assign(high=bars["high"] * 1e200), window=20)


def test_timing_on_a_pandas_feed_of_closes_names_what_is_missing():
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(bt.feeds.PandasData(dataname=simulated(20)[["close"]]), name="A")
    cerebro.addstrategy(ClusterPortfolioStrategy, timing=True)
    with pytest.raises(KbarsError, match="timing need all four prices"):
        cerebro.run()
