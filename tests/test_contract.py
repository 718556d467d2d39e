"""What every public indicator and strategy must do. A new one needs a row in `SETTINGS`."""

import backtrader as bt
import numpy as np
import pytest
from harness import OHLC, Holder, LiveFeed, Trace, run, values

from kbars import indicators, strategies
from kbars.data import BarFeed, simulate_prices
from kbars.strategies import CashBroker

# Settings under which each class warms up within 100 bars, and how many feeds it needs.
SETTINGS = {
    "PatternCluster": ({"n_clusters": 3, "length": 10, "step": 2, "window": 60, "refit_every": 40, "horizon": 2}, 1),
    "PatternStrategy": (
        {"n_clusters": 3, "length": 10, "step": 2, "window": 60, "refit_every": 40, "horizon": 2, "rule": "long-short"},
        1,
    ),
    "RollingKMeans": ({"n_clusters": 3, "window": 40}, 1),
    "FollowOn": ({"n_clusters": 4, "window": 40}, 1),
    "FollowOnStrategy": ({"n_clusters": 3, "window": 40, "rule": "long-short"}, 1),
    "ClusterPortfolioStrategy": ({"n_clusters": 2, "n_names": 3, "rebalance": "monthly", "lookback_years": 0.4}, 5),
}
MACHINERY = {"WeightStrategy", "ScheduledStrategy"}  # these make no decision of their own

PUBLIC = [
    member
    for package in (indicators, strategies)
    for member in (getattr(package, name) for name in package.__all__ if name not in MACHINERY)
    if isinstance(member, type) and issubclass(member, bt.Indicator | bt.Strategy)
]
MODES = {
    "bar by bar": {"runonce": False},
    "no preload": {"preload": False},
    "PandasData": {"feed": bt.feeds.PandasData},
    "live": {"live": True},
    "some memory saved": {"exactbars": -1},
    "least memory": {"exactbars": 1},
    "observers": {"stdstats": True},
}

pytestmark = pytest.mark.parametrize("kind", PUBLIC, ids=lambda kind: kind.__name__)


def frames_for(kind, n_bars=260, seed=1, extra=0):
    return dict(simulate_prices(n_bars, SETTINGS[kind.__name__][1] + extra, seed=seed))


def read_indicators(holder):
    """Each line, and each array that the indicator shows of its model."""
    shown = []
    for each in holder.held:
        arrays = [np.ravel(getattr(each, name)) for name in ("centroids", "matrix") if hasattr(type(each), name)]
        shown += [*(line[0] if len(each) else np.nan for line in each.lines), *np.concatenate([[], *arrays])]
    return shown


def read_decisions(strategy):
    return strategy.execution.weights


def trace(kind, frames, settings=(), **options):
    settings = {**SETTINGS[kind.__name__][0], **dict(settings)}
    if issubclass(kind, bt.Indicator):
        return run(frames, Holder, {"indicator": kind, "settings": settings}, read=read_indicators, **options)[1]
    return run(frames, kind, settings, **{"read": read_decisions, **options})[1]


def assert_same(first, second, tolerance=0.0):
    assert list(first) == list(second)
    np.testing.assert_allclose(values(first), values(second), rtol=tolerance, atol=tolerance)
    assert len(np.unique(np.nan_to_num(values(first)), axis=0)) > 2, "it decided too little to be tested"


@pytest.mark.parametrize("cut", [130, 131, 202])
def test_changing_or_cutting_the_future_leaves_the_past_alone(kind, cut):
    frames, other = frames_for(kind, extra=1), frames_for(kind, seed=2, extra=1)
    altered = {name: bars.iloc[:cut].combine_first(other[name]) for name, bars in frames.items()}
    options = {} if issubclass(kind, bt.Indicator) else {"read": lambda s: [*read_decisions(s), s.broker.getvalue()]}
    past = trace(kind, {name: bars.iloc[:cut] for name, bars in frames.items()}, **options)
    for future in (frames, altered):
        assert_same(past, dict(list(trace(kind, future, **options).items())[:cut]))


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_gives_the_same_decisions(kind, mode):
    assert_same(trace(kind, frames_for(kind)), trace(kind, frames_for(kind), **MODES[mode]))


def test_a_live_feed_that_is_often_idle(kind):
    assert_same(trace(kind, frames_for(kind)), trace(kind, frames_for(kind), feed=LiveFeed))


@pytest.mark.parametrize("mode", ["bar by bar", "no preload"])
def test_modes_agree_on_feeds_with_different_calendars(kind, mode):
    frames = frames_for(kind, extra=3)
    holes, late, short = list(frames)[-3:]
    frames[holes] = frames[holes].drop(frames[holes].index[[50, 120, 121]])
    frames[late], frames[short] = frames[late].iloc[90:], frames[short].iloc[:3]
    assert_same(trace(kind, frames), trace(kind, frames, **MODES[mode]))


def test_replayed_weeks_end_as_resampled_ones(kind):
    frames = frames_for(kind, 1000)
    resampled, replayed = (values(trace(kind, frames, add=add)) for add in ("resampledata", "replaydata"))
    # An indicator's week is whole on its Friday. A strategy learns that on the Monday after.
    weeks = replayed[4::5] if issubclass(kind, bt.Indicator) else replayed[5::5]
    np.testing.assert_array_equal(weeks, resampled[: len(weeks)])
    assert len(weeks) >= 199 and np.isfinite(weeks[-1]).any()


def test_the_broker_changes_no_decision(kind):
    assert_same(trace(kind, frames_for(kind)), trace(kind, frames_for(kind), broker=CashBroker()))


@pytest.mark.parametrize("scale", [1e-7, 3e6])
def test_price_scale_does_not_matter(kind, scale):
    frames = frames_for(kind)
    scaled = {name: bars.assign(**(bars[OHLC] * scale)) for name, bars in frames.items()}
    assert_same(trace(kind, frames), trace(kind, scaled), 1e-7)


def test_the_same_seed_gives_the_same_result(kind):
    assert_same(trace(kind, frames_for(kind), {"seed": 7}), trace(kind, frames_for(kind), {"seed": 7}))


def test_optstrategy_in_other_processes_equals_single_runs(kind):
    def results(processes):
        cerebro, settings = bt.Cerebro(maxcpus=processes, stdstats=False), SETTINGS[kind.__name__][0]
        for bars in frames_for(kind).values():
            cerebro.adddata(BarFeed(dataname=bars))
        if issubclass(kind, bt.Indicator):
            cerebro.optstrategy(Holder, indicator=[kind], settings=[{**settings, "seed": seed} for seed in (0, 1)])
        else:
            cerebro.optstrategy(kind, seed=[0, 1], **{name: [value] for name, value in settings.items()})
        cerebro.addanalyzer(Trace, read=read_indicators if issubclass(kind, bt.Indicator) else read_decisions)
        return [done.analyzers[0].rets for (done,) in cerebro.run()]

    for seed, (serial, parallel) in enumerate(zip(results(1), results(2), strict=True)):
        assert_same(serial, parallel)
        assert_same(serial, trace(kind, frames_for(kind), {"seed": seed}))
