"""The ways of seeing the future that the audit catches."""

import random

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from audited import BARS, MODES, Centred, audit, holding, ragged, rose, trading


class Tomorrow(bt.Indicator):
    lines = ("next_close",)

    def __init__(self):
        self.lines.next_close = self.data.close(0)
        self.hidden = Centred(self.data)


class Peak(bt.Indicator):
    lines = ("close",)
    highest = 0.0

    def next(self):
        self.lines.close[0] = self.data.close[0]
        self.highest = max(self.highest, self.data.close[0])


@pytest.mark.parametrize(
    "wants",
    [
        lambda self: self.data.volume[1] > self.data.volume[0],
        lambda self: self.data.open[1] > self.data.close[0],
        lambda self: self.data.close[1] > self.data.open[1],
        lambda self: self.data.high[1] / self.data.low[1] < 1.012,
        lambda self: self.data.close[0] > self.data.close[-5],  # wraps round to the last bars
        lambda self: self.data.close[0] > np.mean(self.data.close.array),
    ],
)
def test_any_part_of_the_future_counts(wants):
    assert audit(trading(wants)).leak.bar == 1


def test_a_line_is_named_even_when_it_is_nested_and_moves_no_order():
    leak = audit(trading(rose, holding(outer=lambda self: Tomorrow()))).leak
    assert (leak.bar, leak.what) == (11, "outer.hidden.mean")


def test_an_attribute_computed_ahead_is_caught_and_named():
    strategy = trading(lambda self: self.data.close[0] >= self.peak.highest, holding(peak=lambda self: Peak()))
    result = audit(strategy)
    assert result.leak.bar == 1
    assert "peak.highest" in " ".join(result.notes)
    assert audit(strategy, runonce=False).passed


@pytest.mark.parametrize(("ahead", "leaks"), [(0, False), (1, True)])
def test_an_array_computed_ahead_is_judged_by_how_it_is_read(ahead, leaks):
    start = holding(mean=lambda self: pd.Series(self.data.close.array).rolling(3, 1).mean().to_numpy())
    result = audit(trading(lambda self: self.data.close[0] > self.mean[len(self) - 1 + ahead], start))
    assert (bool(result.leak), result.passed) == (leaks, not leaks)


def test_a_leak_in_another_feed_is_found():
    assert audit(trading(lambda self: self.dnames.C.close[1] > self.dnames.C.close[0]), ragged()).leak.bar == 41


def test_a_spread_that_backtrader_pairs_by_position_is_found():
    strategy = trading(rose, holding(spread=lambda self: self.data1.close - self.data2.close))
    prices = ragged() | {"C": ragged()["A"][40:], "B": ragged()["A"][:80]}
    assert audit(strategy, prices).leak.what == "spread"


def test_trading_on_a_line_that_is_drawn_back_in_time_is_a_leak():
    start = holding(cloud=lambda self: bt.ind.Ichimoku(tenkan=3, kijun=4, senkou=5, senkou_lead=2, chikou=3))
    assert "cloud.chikou_span" in " ".join(audit(trading(rose, start)).notes)
    assert audit(trading(lambda self: self.cloud.chikou_span[0] > self.data.close[0], start)).leak.bar == 7


def test_brackets_are_clean_until_their_price_peeks():
    class Bracket(bt.Strategy):
        params = {"ahead": 0}

        def next(self):
            if len(self) % 10 == 5:
                low = self.data.low[self.p.ahead]
                self.orders = self.buy_bracket(price=low, stopprice=0.98 * low, limitprice=1.02 * low)
            elif len(self) % 10 == 9:
                self.cancel(self.orders[0])

    assert audit(Bracket).passed
    assert audit(Bracket, BARS, {"ahead": 1}).leak.bar == 5


@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize(("line", "bar"), [("open", None), ("close", 7)])
def test_at_the_open_only_the_open_is_known(line, bar, mode):
    class AtOpen(bt.Strategy):
        def next_open(self):
            if len(self.data) >= 7:
                self.order_target_size(target=int(getattr(self.data, line)[0] > self.data.close[-1]))

    result = audit(AtOpen, cheat_on_open=True, **mode)
    assert (result.leak and result.leak.bar, result.passed) == (bar, bar is None)


def test_a_leaking_line_is_found_beside_random_orders():
    coins = random.Random(0)
    assert audit(trading(lambda self: coins.random() < 0.5, holding(mean=lambda self: Centred()))).leak.bar == 11
