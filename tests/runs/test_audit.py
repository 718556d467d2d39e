"""What the audit clears, doubts, cannot judge and refuses."""

import random

import backtrader as bt
import numpy as np
import pytest
from audited import BARS, MODES, audit, holding, ragged, rose, trading
from backtrader.studies.contrib.fractal import Fractal
from harness import simulated

from kbars.base.errors import KbarsError
from kbars.data import BarFeed
from kbars.runs import audit_lookahead
from kbars.strategies import FollowOnStrategy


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


@pytest.mark.parametrize("how", ["resampledata", "replaydata"])
def test_a_second_timeframe_is_clean(how):
    def setup(cerebro):
        getattr(cerebro, how)(cerebro.datas[0], timeframe=bt.TimeFrame.Weeks)

    start = holding(slow=lambda self: bt.ind.SMA(self.data1, period=3))
    strategy = trading(lambda self: self.data.close[0] > self.slow[0], start)
    assert audit(strategy, setup=setup, feed=bt.feeds.PandasData).passed


def test_a_ready_made_column_is_named_and_one_made_in_the_feed_is_audited():
    class Follower(bt.Strategy):
        def next(self):
            self.order_target_size(target=int(self.data.signal[0] > 0))

    def with_signal(bars):
        return bars.assign(signal=bars["close"].diff().shift(-1))

    bars = simulated(80)
    assert any("came with signal" in note for note in audit_lookahead(Follower, with_signal(bars), cuts=3).caveats)
    assert audit_lookahead(Follower, bars, feed=lambda dataname: BarFeed(dataname=with_signal(dataname))).leak


def test_cheat_on_close_is_a_caution():
    result = audit(trading(rose, lambda self: self.broker.set_coc(True)))
    assert (result.leak, result.verdicts[0].answer) == (None, "Partly")
    assert result.cautions[0].date == BARS.index[(BARS["close"] > BARS["open"]).argmax()]


def test_knowing_where_the_data_ends_is_a_caution():
    result = audit(trading(lambda self: len(self) < self.data.buflen()))
    assert (result.leak, result.verdicts[0].answer) == (None, "Partly")


def test_a_crash_when_the_future_is_cut_neither_hides_a_leak_nor_makes_one():
    class Peeks(bt.Strategy):
        params = {"line": "close"}

        def next(self):
            line = getattr(self.data, self.p.line)
            if 20 <= len(self) < 50:
                self.order_target_size(target=int(line[1] > line[0] + 1.5))

    assert audit(Peeks).leak.bar == 20
    calendar = audit(Peeks, BARS, {"line": "datetime"})
    assert calendar.leak is None
    assert "IndexError" in calendar.cautions[0].reason
    slow = audit(trading(rose, holding(mean=lambda self: bt.ind.SMA(period=45))))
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
