import json
import random

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from backtrader.studies.contrib.fractal import Fractal
from harness import simulated

from kbars.base.errors import KbarsError
from kbars.data import simulate_prices
from kbars.runs import audit_lookahead, audit_search
from kbars.strategies import FollowOnStrategy

BARS = simulated(120)
MODES = [{}, {"runonce": False}, {"preload": False}]


def audit(strategy, source=BARS, params=None, **options):
    return audit_lookahead(strategy, source, params, **{"cuts": 6, **options})


def trading(wants, start=lambda self: None, **defaults):
    """A strategy that is long while `wants(self)` holds, and on the last bar may find nothing to peek at."""

    class Mine(bt.Strategy):
        params = defaults

        def __init__(self):
            start(self)

        def next(self):
            try:
                self.order_target_size(target=int(bool(wants(self))))
            except IndexError:
                return

    return Mine


def rose(self):
    return self.data.close[0] > self.data.open[0]


def holding(**makers):
    return lambda self: vars(self).update({name: make(self) for name, make in makers.items()})


class Tomorrow(bt.Indicator):
    lines = ("next_close",)

    def __init__(self):
        self.lines.next_close = self.data.close(0)
        self.hidden = Centred(self.data)


class Centred(bt.Indicator):
    lines = ("mean",)

    def once(self, start, end):
        means = pd.Series(self.data.close.array).rolling(21, center=True).mean()
        for bar in range(start, end):
            self.lines.mean.array[bar] = means[bar]


class Peak(bt.Indicator):
    lines = ("close",)
    highest = 0.0

    def next(self):
        self.lines.close[0] = self.data.close[0]
        self.highest = max(self.highest, self.data.close[0])


@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize("first", [1, 17, 39])
def test_a_leak_of_one_bar_is_named_at_its_first_bar(first, mode):
    result = audit(
        trading(lambda self: len(self) >= first and self.data.close[1] > self.data.close[0]), BARS[:40], **mode
    )
    assert (result.leak.bar, result.leak.date, result.leak.what) == (first, BARS.index[first - 1], "orders")
    assert not result.passed
    assert str(BARS.index[first - 1].date()) in repr(result)
    assert json.loads(json.dumps(result.summary(), allow_nan=False))["leak"]["bar"] == first


def test_a_leak_on_a_few_scattered_bars_is_traced_back_to_the_first():
    def wants(self):
        return len(self) in (23, 61, 97) and (len(self) == 97) == (self.data.close[1] < 1.1 * self.data.close[0])

    assert audit(trading(wants)).leak.bar == 23


def test_a_leak_that_sends_no_order_on_its_first_bar_is_traced_past_many_orders(monkeypatch):
    def wants(self):
        if len(self) < 50:
            return len(self) % 2
        return len(self) % 6 == 0 and self.data.close[1] > self.data.close[0] * (1.1 if len(self) < 61 else 0.9)

    monkeypatch.setattr(audit_search, "_STEPS_TRACED_BACK", 0)  # as on a long history
    monkeypatch.setattr(audit_search, "_FEWEST_TRACED_BACK", 12)
    assert audit(trading(wants), BARS[:100], cuts=40).leak.bar == 54


def test_earlier_bars_are_tried_on_a_short_future_whose_end_is_no_leak():
    lengths = []

    def wants(self):
        peeks = len(self) >= 30 and self.data.close[1] > self.data.close[0]
        return peeks or (len(self) == 5 and self.data.buflen() < 600)

    strategy = trading(wants, lambda self: lengths.append(self.data.buflen()))
    assert audit(strategy, simulated(600)).leak.bar == 30
    assert min(lengths) < 300


def test_every_bar_can_be_tried():
    strategy = trading(lambda self: rose(self) or (len(self) == 18 and self.data.close[1] > 1.1 * self.data.close[0]))
    assert not rose_on(17)
    assert audit(strategy, BARS[:20], cuts=None).leak.bar == 18
    assert audit(trading(rose), BARS[:20], cuts=None).bars_tested == 20


def rose_on(bar):
    return BARS["close"].iloc[bar] > BARS["open"].iloc[bar]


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


SIGNAL = BARS["close"].diff().fillna(0) > 0
READERS = {
    "series": (SIGNAL, lambda data, bar: data.iloc[bar]),
    "stamped at the close": (SIGNAL.shift(16, "h").tz_localize("Asia/Tokyo"), lambda data, bar: data.iloc[bar]),
    "array": (SIGNAL.to_numpy(), lambda data, bar: data[bar]),
    "list": (SIGNAL.tolist(), lambda data, bar: data[bar]),
    "by date": (dict(zip(SIGNAL.index.date, SIGNAL)), lambda data, bar: data[BARS.index[bar].date()]),
    "date column": (SIGNAL.reset_index(name="up"), lambda data, bar: data["up"].iloc[bar]),
    "bars": ({"A": BARS.rename(columns=str.title)}, lambda data, bar: data["A"]["Close"].iloc[bar] > 100),
}


@pytest.mark.parametrize("kind", READERS)
def test_data_in_a_parameter_is_altered_too(kind):
    data, read = READERS[kind]
    assert audit(trading(lambda self: read(self.p.data, len(self) - 1), data=None), BARS, {"data": data}).passed
    peeking = trading(lambda self: read(self.p.data, len(self)), data=None)
    assert audit(peeking, BARS, {"data": data}).leak.bar == 1
    assert not audit(peeking, BARS, {"data": data}, known=["data"]).leak


def test_how_a_parameter_was_made_is_seen_only_through_a_function():
    def made(prices):
        return {"signal": prices["SIM"]["close"].diff().shift(-1) > 0}

    strategy = trading(lambda self: self.p.signal.iloc[len(self) - 1], signal=None, model=object())
    assert audit(strategy, BARS, made).leak.bar == 1
    notes = " ".join(audit(strategy, BARS, made({"SIM": BARS})).notes)
    assert "not how they were made" in notes
    assert "Any data in model could not be changed" in notes


def ragged():
    first, second, third = simulate_prices(120, 3).values()
    return {"A": first, "B": second.drop(second.index[[50, 51, 70]]), "C": third[40:100]}


def test_a_leak_in_another_feed_is_found():
    assert audit(trading(lambda self: self.dnames.C.close[1] > self.dnames.C.close[0]), ragged()).leak.bar == 41


def test_a_spread_that_backtrader_pairs_by_position_is_found():
    strategy = trading(rose, holding(spread=lambda self: self.data1.close - self.data2.close))
    prices = ragged() | {"C": ragged()["A"][40:], "B": ragged()["A"][:80]}
    assert audit(strategy, prices).leak.what == "spread"


@pytest.mark.parametrize("mode", MODES)
def test_follow_on_is_clean_on_ragged_feeds(mode):
    result = audit(FollowOnStrategy, ragged(), {"window": 30, "n_clusters": 3, "rule": "long-short"}, **mode)
    assert result.passed
    assert (result.lines, result.bars_tested) == (15, 6)
    assert result.orders > 5


def stock_indicators(self):
    needs_more = (
        "ApplyN",
        "ReduceN",
        "BaseApplyN",
        "OLS",
        "Coint",
        "Cross",
        "NonZero",
        "_",
        "ExponentialSmoothingDynamic",
    )
    kinds = {kind for name, kind in vars(bt.ind).items() if isinstance(kind, type) and issubclass(kind, bt.Indicator)}
    kinds = [kind for kind in kinds if not kind.aliased and not kind.__name__.startswith(needs_more) and kind.lines]
    skipped = ("Mix", "Pivot", "OperationN", "FindFirstIndex", "FindLastIndex", "Envelope", "Oscillator", "DV2")
    for kind in sorted(kinds, key=lambda kind: kind.__name__):
        if kind.lines.getlinealiases() and not any(word in kind.__name__ for word in skipped):
            kind(self.data)
    self.cross = bt.ind.CrossOver(bt.ind.SMAEnvelope(period=5), bt.ind.AwesomeOscillator() + self.data.close)
    self.fractal = Fractal()


@pytest.mark.parametrize("mode", MODES[:2])
def test_backtraders_own_indicators_are_clean(mode):
    result = audit(trading(rose, stock_indicators), simulated(130), cuts=3, **mode)
    assert result.passed
    assert result.lines > 500


def test_trading_on_a_line_that_is_drawn_back_in_time_is_a_leak():
    start = holding(cloud=lambda self: bt.ind.Ichimoku(tenkan=3, kijun=4, senkou=5, senkou_lead=2, chikou=3))
    assert "cloud.chikou_span" in " ".join(audit(trading(rose, start)).notes)
    assert audit(trading(lambda self: self.cloud.chikou_span[0] > self.data.close[0], start)).leak.bar == 7


@pytest.mark.parametrize("how", ["resampledata", "replaydata"])
def test_a_second_timeframe_is_clean(how):
    def setup(cerebro):
        getattr(cerebro, how)(cerebro.datas[0], timeframe=bt.TimeFrame.Weeks)

    start = holding(slow=lambda self: bt.ind.SMA(self.data1, period=3))
    strategy = trading(lambda self: self.data.close[0] > self.slow[0], start)
    assert audit(strategy, setup=setup, feed=bt.feeds.PandasData).passed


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


def test_cheat_on_close_is_a_caution():
    result = audit(trading(rose, lambda self: self.broker.set_coc(True)))
    assert (result.leak, result.verdicts[0].answer) == (None, "Partly")
    assert result.cautions[0].date == BARS.index[(BARS["close"] > BARS["open"]).argmax()]


@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize(("line", "bar"), [("open", None), ("close", 7)])
def test_at_the_open_only_the_open_is_known(line, bar, mode):
    class AtOpen(bt.Strategy):
        def next_open(self):
            if len(self.data) >= 7:
                self.order_target_size(target=int(getattr(self.data, line)[0] > self.data.close[-1]))

    result = audit(AtOpen, cheat_on_open=True, **mode)
    assert (result.leak and result.leak.bar, result.passed) == (bar, bar is None)


def test_knowing_where_the_data_ends_is_a_caution():
    result = audit(trading(lambda self: len(self) < self.data.buflen()))
    assert (result.leak, result.verdicts[0].answer) == (None, "Partly")


def test_a_crash_when_the_future_is_cut_neither_hides_a_leak_nor_makes_one():
    class Peeks(bt.Strategy):
        params = {"line": "close"}

        def next(self):
            line = getattr(self.data, self.p.line)
            if 20 <= len(self) < 110:
                self.order_target_size(target=int(line[1] > line[0] + 1.5))

    assert audit(Peeks).leak.bar == 20
    calendar = audit(Peeks, BARS, {"line": "datetime"})
    assert calendar.leak is None
    assert "IndexError" in calendar.cautions[0].reason
    slow = audit(trading(rose, holding(mean=lambda self: bt.ind.SMA(period=90))))
    assert slow.passed
    assert "could not start" in " ".join(slow.notes)


def test_a_strategy_that_refuses_every_other_future_is_not_cleared():
    def start(self):
        assert self.data.close.array[-1] == BARS["close"].iloc[-1]

    assert audit(trading(rose, start)).verdicts[0].answer == "Unknown"


def test_global_generators_are_seeded_and_put_back():
    state = random.getstate()
    assert audit(trading(lambda self: random.random() > np.random.rand())).passed  # noqa: NPY002
    assert random.getstate() == state


@pytest.mark.parametrize("seed", range(3))
def test_chance_is_not_taken_for_a_leak(seed):
    coins = random.Random(seed)  # goes on from run to run
    for strategy in (
        trading(lambda self: coins.random() < 0.5),
        trading(lambda self: rose(self) == self.side, holding(side=lambda self: coins.random() < 0.8)),
    ):
        result = audit(strategy, BARS[:30])
        assert (result.leak, result.verdicts[0].answer) == (None, "Unknown")


def test_a_leaking_line_is_found_beside_random_orders():
    coins = random.Random(0)
    assert audit(trading(lambda self: coins.random() < 0.5, holding(mean=lambda self: Centred()))).leak.bar == 11


def test_a_strategy_that_never_trades_is_not_cleared(capsys):
    assert audit(trading(lambda self: print("noise"))).verdicts[0].answer == "Unknown"
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("strategy", "options", "message"),
    [
        (len, {}, "subclass of backtrader.Strategy"),
        (trading(lambda self: 1 / 0), {}, "fails on the bars as they are.*ZeroDivisionError"),
        (trading(rose), {"period": 3}, "params="),
        (trading(rose), {"cuts": 0}, "cuts must be"),
        (trading(rose), {"end": "2000-01-03"}, "at least 2 bars"),
        (trading(rose), {"feed": lambda dataname: bt.feeds.PandasData(dataname=dataname.shift(-1).ffill())}, "feed"),
    ],
)
def test_bad_input_is_refused(strategy, options, message):
    with pytest.raises(KbarsError, match=message):
        audit(strategy, **options)
