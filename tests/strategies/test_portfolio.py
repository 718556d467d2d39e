import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from harness import run, values
from universes import industries, ragged, snapshots

from kbars.base.errors import KbarsError
from kbars.data import simulate_prices
from kbars.strategies import CashBroker, ClusterPortfolioStrategy, FollowOnStrategy

PRICES = simulate_prices(520, 8)


def trade(frames=PRICES, **settings):
    return run(frames, ClusterPortfolioStrategy, settings, broker=CashBroker())


def held(strategy):
    return [set(row.index[row > 0]) for _, row in strategy.holdings.iterrows()]


def test_by_default_it_holds_half_a_small_universe_each_quarter_after_half_a_year():
    holdings = trade()[0].holdings
    assert holdings.index.tolist() == pd.date_range("2000-07-01", "2001-12-28", freq="BQS").tolist()
    assert (holdings > 0).sum(axis=1).tolist() == [4] * 6
    np.testing.assert_allclose(holdings.sum(axis=1), 1)


def test_the_weights_are_inverse_to_the_volatility_of_the_look_back_alone():
    date, weights = list(trade(lookback_years=1)[0].holdings.iterrows())[-1]
    window = slice(date - pd.Timedelta(days=365), date)
    risks = [weight * PRICES[name]["close"][window].pct_change().std() for name, weight in weights.items() if weight]
    assert risks == pytest.approx([risks[0]] * 4)


def test_a_late_listing_joins_after_its_warm_up_and_a_stub_breaks_nothing():
    frames = dict(zip("ABCD", simulate_prices(800, 4).values()))
    frames |= {"C": frames["C"].iloc[600:], "D": frames["D"].iloc[:3]}
    strategy, equity = trade(frames, n_names=4, rebalance="monthly")
    joined = strategy.holdings.gt(0).idxmax()
    assert joined["A"] == joined["B"] == pd.Timestamp("2000-07-03") and not strategy.holdings["D"].any()
    assert 125 <= frames["C"].index.get_loc(joined["C"]) < 150 and np.isfinite(values(equity)).all()


def test_a_delisted_holding_is_written_off_alone_and_replaced():
    strategy, _ = trade(ragged(PRICES), n_names=8)
    assert "SIM2" in held(strategy)[2] and "SIM2" not in held(strategy)[3]
    fills = pd.DataFrame(strategy.execution.fills)
    day = fills.query("kind == 'write-off' and feed == 1")["day"].item()
    assert len(fills[fills["day"].between(day, day + 5)]) == 1


def test_closes_alone_fill_at_the_next_close():
    frames = industries((3, 3), 200)
    strategy, _ = trade(frames)
    for fill in strategy.execution.fills[:3]:
        assert fill.price == frames[strategy.symbols[fill.feed]]["close"].shift(-1)[strategy.holdings.index[0]]


def test_holdings_that_fit_their_quota_are_kept():
    settings = {"features": "correlation", "n_clusters": 3, "n_names": 6}
    kept, fresh = (held(trade(industries((5, 5, 5), 420), keep_holdings=keep, **settings)[0]) for keep in (True, False))
    assert all(names == kept[0] for names in kept) and fresh[0] != fresh[1]
    assert sorted(name[0] for name in fresh[1]) == list("AABBCC")


def test_rebalances_within_one_day_each_pick_afresh():
    settings = {"features": "random", "rebalance": 4, "lookback_years": 0.002, "keep_holdings": False}
    strategy, _ = trade(simulate_prices(48, 10, frequency="h"), **settings)
    last_day = strategy.holdings.loc["2000-01-04"].gt(0)
    assert len(last_day) == 6 and len(last_day.drop_duplicates()) >= 5


def test_the_order_of_the_feeds_does_not_matter():
    assert held(trade()[0]) == held(trade(dict(reversed(list(PRICES.items()))))[0])


def test_only_members_on_the_day_are_held():
    spells = pd.DataFrame({"symbol": ["sim1", "SIM2", "SIM3"], "start": ["1999-01-01", "1999-01-01", "2001-04-02"]})
    strategy, _ = trade(n_names=8, membership=spells.assign(end=[None, "2001-01-01", None]))
    assert held(strategy) == [{"SIM1", "SIM2"}] * 2 + [{"SIM1"}] + [{"SIM1", "SIM3"}] * 3


def test_fundamentals_count_from_their_date_on():
    table = snapshots(PRICES, ["2000-09-01", "2001-04-03"])
    strategy, _ = trade(fundamentals=table, features="pe,dividend_yield", n_clusters=1, n_names=1, pick="-pe",
                        keep_holdings=False)  # fmt: skip
    old, new = ({table.loc[row, "symbol"]} for row in table.groupby("date")["pe"].idxmin())
    assert old != new and held(strategy) == [old] * 3 + [new] * 2


@pytest.mark.parametrize(
    ("date", "reason"),
    [(None, "undated"), ("2020-01-01", "later than 2001-10-01"), ("1999-02-01", "On 2001-04-02 .* over 2 years old")],
)
@pytest.mark.parametrize("use", [{"features": "return,pe"}, {"bounds": {"pe": (None, 50)}}, {"pick": "-pe"}])
def test_fundamentals_that_a_backtest_could_not_have_had_are_refused(date, reason, use):
    with pytest.raises(KbarsError, match=reason):
        trade(simulate_prices(520, 2), fundamentals=snapshots(PRICES, [date]), **use)


def test_outliers_stay_eligible_but_named_and_bounded_assets_do_not():
    frames = dict(industries((14,), 200)) | {"WILD": industries((1,), 200, seed=3, volatility=0.1)["A00"]}
    assert "WILD" in held(trade(frames, n_names=15, scaling="none")[0])[0]
    names = held(trade(frames, n_names=15, exclude=["a01"], bounds={"volatility": (None, 1)})[0])[0]
    assert set(frames) - names == {"WILD", "A01"}


def test_timing_scales_each_holding_by_its_own_signal():
    frames, model = simulate_prices(330, 4, edge=-0.3), {"window": 60, "n_clusters": 3}
    read = {"read": lambda strategy: strategy.execution.weights}
    timed = values(run(frames, ClusterPortfolioStrategy, {"timing": model}, **read)[1])
    plain = values(run(frames, ClusterPortfolioStrategy, **read)[1])
    signals = values(run(frames, FollowOnStrategy, model, **read)[1])
    np.testing.assert_array_equal(timed, plain * signals)
    assert np.nansum(timed) < 0.9 * np.nansum(plain)


def test_a_run_that_is_too_short_says_so():
    with pytest.warns(UserWarning, match="never traded.*has 66 bars and needs 126"):
        trade(simulate_prices(100, 3))


def test_unnamed_feeds_cannot_be_looked_up():
    cerebro = bt.Cerebro()
    cerebro.adddata(bt.feeds.PandasData(dataname=PRICES["SIM1"]))
    cerebro.addstrategy(ClusterPortfolioStrategy, exclude=["SIM1"])
    with pytest.raises(KbarsError, match="Feeds need names"):
        cerebro.run()
