import backtrader as bt
import numpy as np
import pytest
from harness import Trace, run, simulated, values

from kbars.base import KbarsError
from kbars.data import BarFeed
from kbars.indicators import CandleSettings, Forecast
from kbars.strategies import CashBroker, FollowOnStrategy, RuleSettings
from kbars.strategies.forecasts import Forecasts
from kbars.strategies.rules import bind_rule

SMALL = {"n_clusters": 3, "window": 60}


def cautious(forecast, held):
    return np.clip(round(forecast.expected_return / forecast.volatility * 5, 1), -1, 1)


@pytest.mark.parametrize("rule", ["long-flat", "long-short", "vol-target", cautious])
def test_the_compiled_rules_equal_the_strategys_plain_ones(rule):
    bars = simulated(500, edge=-0.3)
    _, trace = run({"A": bars}, FollowOnStrategy, {**SMALL, "rule": rule}, read=lambda s: s.execution.weights[0])
    expected = Forecasts.from_bars(bars, "A", CandleSettings(**SMALL)).weights(RuleSettings(rule=rule))
    np.testing.assert_array_equal(values(trace), np.r_[[np.nan] * 59, expected])
    assert len(set(expected)) > 1


@pytest.mark.parametrize(
    ("rule", "fields", "held", "days", "expected"),
    [
        ("long-flat", {"expected_return": 5e-4}, 0, 1, 1),
        ("long-flat", {"expected_return": 5e-4}, 0, 7, 0),
        ("long-flat", {"expected_return": -3e-4}, 1, 1, 1),
        ("long-flat", {"expected_return": -3e-4}, 1, 1 / 24, 0),
        ("long-short", {"expected_return": -5e-4}, 1, 1, -1),
        ("vol-target", {"recent_volatility": 0.005}, 0, 1, 1),
        ("vol-target", {"recent_volatility": 0.02}, 1, 1, 0.5),
        ("vol-target", {"recent_volatility": 0.02}, 0.65, 1, 0.65),
        ("vol-target", {"significance": -1.9}, 1, 1, 1),
        ("vol-target", {"significance": -3}, 1, 1, 0.25),
    ],
)
def test_rules(rule, fields, held, days, expected):
    forecast = Forecast(0, 0, 0.01, 0, 0.01, 0.01)._replace(**fields)
    assert bind_rule(RuleSettings(rule=rule), days)(forecast, held) == pytest.approx(expected)


def test_a_rule_that_returns_no_number():
    with pytest.raises(KbarsError, match="returned None"):
        run({"A": simulated()}, FollowOnStrategy, {**SMALL, "rule": lambda forecast, held: None})


@pytest.mark.parametrize("runonce", [True, False])
def test_a_late_listing_and_a_stub_hold_nobody_up(runonce):
    frames = {name: simulated(800, seed=seed) for seed, name in enumerate("ABCD")}
    frames["C"], frames["D"] = frames["C"].iloc[600:], frames["D"].iloc[:3]
    params = {**SMALL, "rule": lambda forecast, held: 1}
    done, trace = run(
        frames, FollowOnStrategy, params, read=lambda s: s.execution.targets, broker=CashBroker(), runonce=runonce
    )
    expected = [[0, 0, 0, 0], [0.5, 0.5, 0, 0], [0.5, 0.5, 0, 0], [1 / 3, 1 / 3, 1 / 3, 0]]
    np.testing.assert_allclose(values(trace)[[58, 59, 658, 659]], expected)
    first = done.execution.fills[0]
    assert (bt.num2date(first.day), first.price) == (frames["A"].index[60], pytest.approx(frames["A"]["open"].iloc[60]))
    assert done.getpositionbyname("C").size > 0 and done.orders.refused == 0


def test_a_plain_cerebro_ends_up_holding_what_was_decided(nasdaq):
    def read(strategy):
        return strategy.execution.targets[0], strategy.position.size * strategy.data[0] / strategy.broker.getvalue()

    done, trace = run({"NASDAQ": nasdaq}, FollowOnStrategy, read=read)
    target, held = values(trace).T
    settled = np.all([np.roll(target, bars) == target for bars in range(1, 4)], axis=0)
    assert done.orders.refused > 0 and np.abs(target - held)[settled].max() < 0.08


def long_only_cerebro(**options):
    cerebro = bt.Cerebro(**options)
    cerebro.adddata(BarFeed(dataname=simulated(600, edge=-0.3)))
    cerebro.addanalyzer(Trace, read=shares)
    return cerebro


def shares(strategy):
    return strategy.position.size


def test_two_strategies_share_a_broker_without_selling_each_others_shares():
    cerebro = long_only_cerebro()
    for window in (60, 90):
        cerebro.addstrategy(FollowOnStrategy, window=window, max_exposure=0.5)
    held = values(cerebro.run()[0].analyzers[0].rets)
    assert held.min() > -1e-9 and held.max() > 0


def test_a_subclass_may_close_a_position_itself():
    class Stopped(FollowOnStrategy):
        def next(self):
            if self.position and len(self) % 7 == 0:
                self.close()
            else:
                super().next()

    cerebro = long_only_cerebro()
    cerebro.addstrategy(Stopped, **SMALL)
    held = values(cerebro.run()[0].analyzers[0].rets)
    assert held.min() == 0 and held.max() > 0


def test_whole_strategies_come_back_from_other_processes():
    cerebro = long_only_cerebro(optreturn=False, maxcpus=2)
    cerebro.optstrategy(FollowOnStrategy, window=[60, 90])
    assert all(done.orders.filled for (done,) in cerebro.run())
