import json

import numpy as np
import pandas as pd
import pytest
from harness import run
from universes import industries, ragged, snapshots

from kbars.base.errors import KbarsError
from kbars.base.parallel import workers
from kbars.base.settings import split_settings
from kbars.data import simulate_prices
from kbars.portfolio import PortfolioSettings
from kbars.portfolio.history import History
from kbars.portfolio.plan import make_plans
from kbars.portfolio.rebalancing import Screen
from kbars.runs import portfolio_study
from kbars.runs.draws import Scorer
from kbars.runs.engine import Engine
from kbars.strategies import Account, ClusterPortfolioStrategy, Market

PRICES = ragged(simulate_prices(460, 10))
SPELLS = pd.DataFrame({"symbol": [*PRICES, "GONE"], "start": "1999-01-01", "end": [None] * 9 + ["2001-02-01", None]})


def test_a_suspended_stock_whose_price_is_filled_forward_is_doubted_and_no_longer_picked():
    prices = {symbol: bars[["close"]].copy() for symbol, bars in simulate_prices(600, 5).items()}
    prices["SIM1"].iloc[300:] = prices["SIM1"].iloc[299]
    study = portfolio_study(prices, n_names=5, n_clusters=2, draws=5)
    picked = study.holdings.index[study.holdings["symbol"] == "SIM1"]
    assert len(picked) and picked.max() < prices["SIM1"].index[312] < study.holdings.index.max()
    assert [doubt[:20] for doubt in study.prices.doubts] == ["SIM1: bars in weeks "]


def twin_of(prices, settings, **inputs):
    """Draw 0 on the ledger."""
    chosen, account = split_settings(settings, PortfolioSettings, Account)
    market = Market.from_prices(prices)
    history = History.from_prices(prices)
    plan = make_plans(history, Screen(market.symbols, chosen, **inputs), {"own": chosen})["own"]
    scorer = Scorer(market, account, plan.steps, 252)
    scores = scorer.join([scorer.score(plan, np.zeros(1, int))])
    return scorer.curve(plan.draw(np.zeros(1), history, account.max_exposure), 0), scores


@pytest.mark.parametrize(
    "settings",
    [
        {"n_names": 9},
        {"features": "correlation", "n_clusters": "silhouette", "rebalance": "monthly", "pick": "centroid"},
        {"features": "pe,return", "rebalance": 17, "keep_holdings": False, "weighting": "equal-per-cluster", "seed": 3},
        {"whole_shares": True, "cost_bps": 30, "slippage_bps": 9, "cash_rate": 0.03, "max_exposure": 0.8},
        {"weighting": "hrp", "rebalance": "half-yearly", "max_weight": 0.22},
    ],
)
def test_the_headline_equals_the_strategy_on_all_feeds_and_its_ledger_twin(settings):
    inputs = {"membership": SPELLS, "fundamentals": snapshots(PRICES, ["2000-01-01", "2001-01-01"])}
    study = portfolio_study(PRICES, draws=1, **inputs, **settings)
    curve, scores = twin_of(PRICES, settings, **inputs)
    np.testing.assert_allclose(study.run.equity, curve.equity, rtol=1e-9)
    assert scores.metrics.iloc[0].drop("correlation").to_dict() == pytest.approx(study.run.metrics)
    assert study.run.orders.filled >= 10 and not study.run.orders.refused
    assert_the_strategy_trades_alike(study, settings, **inputs)


def assert_the_strategy_trades_alike(study, settings, **inputs):
    chosen, account = split_settings(settings, PortfolioSettings, Account)
    market = Market.from_prices(study.prices)
    engine = Engine(study.prices, market, account, market.dates.get_loc(study.equity.index[0]), 252)
    whole = engine.run("the strategy", ClusterPortfolioStrategy, **vars(chosen), **inputs)
    np.testing.assert_allclose(study.run.equity, whole.equity, rtol=1e-12)
    pd.testing.assert_frame_equal(study.run.fills, whole.fills)
    assert study.run.orders == whole.orders


def test_dates_that_no_holding_has_are_still_steps():
    prices = {**PRICES, "WEEKENDS": simulate_prices(400, frequency="D")["SIM"]}
    settings = {"exclude": ["WEEKENDS"], "n_names": 2}
    assert_the_strategy_trades_alike(portfolio_study(prices, draws=1, **settings), settings)


def test_each_holding_has_its_own_weight_whatever_the_order_of_the_symbols():
    study = portfolio_study(dict(reversed(list(PRICES.items()))), draws=1)
    strategy, _ = run(study.prices, ClusterPortfolioStrategy)
    expected = strategy.holdings.stack()[lambda weights: weights > 0]
    assert study.holdings.set_index("symbol", append=True)["weight"].to_dict() == pytest.approx(expected.to_dict())


def test_the_equal_weighted_universe_equals_a_backtrader_run_that_holds_everything():
    everything = {"n_names": len(PRICES), "weighting": "equal", "cost_bps": 20, "slippage_bps": 5}
    equity = portfolio_study(PRICES, membership=SPELLS, draws=1, **everything).equity
    np.testing.assert_allclose(equity["equal_weight"], equity["portfolio"], rtol=1e-9)


def test_a_draws_years_and_correlation_equal_pandas():
    prices = simulate_prices(460, 6)
    study, (_, scores) = portfolio_study(prices, draws=1), twin_of(prices, {})
    by_year = study.returns["portfolio"].groupby(study.returns.index.year)
    np.testing.assert_allclose(scores.volatility_by_year.iloc[0], by_year.std() * 252**0.5)
    np.testing.assert_allclose(scores.return_by_year.iloc[0], study.by_year["portfolio"])
    returns, dates = (
        pd.DataFrame({name: bars["close"].pct_change() for name, bars in prices.items()}),
        study.coverage.index,
    )
    dates = [date for date in dates if len(returns[date:]) > 20]
    spans = [returns.loc[a:b, study.holdings.loc[a, "symbol"]].iloc[1:] for a, b in zip(dates, [*dates[1:], None])]
    means = [span.corr().to_numpy()[np.triu_indices(3, 1)].mean() for span in spans]
    assert scores.metrics["correlation"].item() == pytest.approx(np.average(means, weights=list(map(len, spans))))


def test_results_do_not_depend_on_the_workers_or_on_how_many_draws_follow():
    with workers(1):
        one = portfolio_study(PRICES, draws=120)
    with workers(2):
        two = portfolio_study(PRICES, draws=120)
    assert json.dumps(one.summary(), allow_nan=False) == json.dumps(two.summary())
    few = portfolio_study(PRICES, draws=7)
    assert few.run.metrics == one.run.metrics
    pd.testing.assert_frame_equal(few.draws["correlation"].metrics, one.draws["correlation"].metrics.head(7))


def test_draws_on_dask_equal_those_here():
    distributed = pytest.importorskip("distributed")
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, **local) as cluster, workers(scheduler=cluster.scheduler_address):
        remote = portfolio_study(PRICES, draws=60)
    assert remote.summary() == portfolio_study(PRICES, draws=60).summary()


def test_a_wide_frame_with_blanks_before_listing_and_after_delisting_keeps_equity_finite():
    wide = pd.DataFrame({symbol: bars["close"] for symbol, bars in PRICES.items()})
    study = portfolio_study(wide, draws=3, n_names=10)
    assert np.isfinite(study.equity).all(axis=None) and np.isfinite(study.draws["random"].metrics).all(axis=None)
    assert {"SIM1", "SIM2"} <= set(study.run.fills["symbol"]) and study.run.orders.written_off


def test_the_future_changes_no_holding():
    whole, cut = (portfolio_study(PRICES, end=end, draws=3, features="correlation") for end in (None, "2001-04-02"))
    pd.testing.assert_frame_equal(whole.holdings.loc[:"2001-04-02"], cut.holdings)
    assert not cut.today["shares"].isna().any()


def test_planted_industries_diversify_and_noise_does_not():
    prices, settings = industries((8,) * 5), {"features": "correlation", "n_names": 5, "draws": 60}
    study = portfolio_study(prices, sectors={symbol: symbol[0] for symbol in prices}, **settings)
    assert study.verdicts[0].answer == study.comparisons["sector"].answer == "Yes"
    assert study.stability["correlation"].min() == 1 and any("hindsight" in note for note in study.notes)
    assert list(study.summary()["draws"]) == ["correlation", "return-volatility", "sector", "random"]
    verdicts = [portfolio_study(industries((14,), 480, 0.3, seed), **settings).verdicts for seed in range(10)]
    assert sum(first.answer == "Yes" for first, _ in verdicts) == 0
    assert sum(second.answer == "Yes" for _, second in verdicts) <= 2


def test_a_planted_edge_ranks_above_the_random_draws():
    frames = dict(industries((20,), within=0.3))
    for symbol in list(frames)[:3]:
        frames[symbol] = frames[symbol].mul(1.004 ** np.arange(700), axis=0)
    assert portfolio_study(frames, n_names=3, n_clusters=1, pick="return", draws=99).verdicts[1].answer == "Yes"


def test_it_says_who_could_be_held():
    study = portfolio_study(PRICES, membership=SPELLS, draws=1)
    assert not study.survivors_only and study.verdicts[0].answer == "Unknown"
    assert study.coverage[["members", "priced", "eligible"]].iloc[[0, -1]].to_numpy().tolist() == [
        [11, 9, 9],
        [10, 8, 8],
    ]
    assert "had prices at the average rebalance" in study.notes[0]
    survivors = portfolio_study(simulate_prices(300, 4), draws=1)
    assert survivors.notes[0].startswith("Survivors only") and "survivors only" in survivors.verdicts[1].reason


def test_survivors_are_judged_among_those_who_could_be_held():
    todays_list = portfolio_study(PRICES, membership=SPELLS.assign(end=None), draws=1)
    assert todays_list.survivors_only and "nobody ever leaves" in todays_list.notes[0]
    frames = dict(simulate_prices(300, 5))
    assert portfolio_study(frames | {"SIM1": frames["SIM1"].head(9)}, draws=1).survivors_only


def test_chance_holds_its_share_of_late_listings():
    """Old stocks are calm and new ones wild. Random draws that kept their first names would be far calmer."""
    wild = {f"N{name}": bars.iloc[100:] for name, bars in industries((12,), 600, seed=1, volatility=0.04).items()}
    frames = dict(industries((12,), 600, volatility=0.01)) | wild
    kept, fresh = (portfolio_study(frames, n_names=6, draws=150, keep_holdings=keep) for keep in (True, False))
    late = [study.draws["random"].volatility_by_quarter.iloc[:, -3:].mean(axis=None) for study in (kept, fresh)]
    assert late[0] == pytest.approx(late[1], rel=0.04)
    turnover = [study.draws["random"].metrics["turnover"].median() for study in (kept, fresh)]
    assert turnover[0] < turnover[1] / 2


@pytest.mark.parametrize("pick", ["-volatility", "centroid"])
def test_a_pick_moves_the_headline_and_is_not_credited_to_the_clusters(pick):
    plain, scored = (portfolio_study(PRICES, draws=20, pick=each) for each in ("random", pick))
    assert scored.summary()["draws"] == plain.summary()["draws"] and scored.verdicts[0] == plain.verdicts[0]
    assert scored.run.metrics != plain.run.metrics and any("pick by lot" in note for note in scored.notes)


def test_todays_holdings_add_up_to_the_account():
    study = portfolio_study(PRICES, draws=1)
    assert study.today["target_weight"].sum() == pytest.approx(1)
    assert study.today["weight"].sum() == pytest.approx(1, abs=0.01)
    for symbol, since in study.today["since"].items():
        dates = study.holdings.index[study.holdings["symbol"] == symbol]
        assert dates[dates >= since].equals(study.coverage.loc[since:].index)


def test_an_index_that_empties_leaves_cash():
    study = portfolio_study(PRICES, membership=SPELLS.assign(end="2001-02-01"), draws=2)
    assert study.today.empty and study.equity.loc["2001-04-04":].nunique().tolist() == [1, 1]
    assert any("all held cash" in note for note in study.summary()["notes"])


@pytest.mark.parametrize(
    ("prices", "settings", "message"),
    [
        (simulate_prices(300), {}, "several symbols"),
        (simulate_prices(1, 3), {}, "has 1 bars and needs 126"),
        (simulate_prices(131, 3), {}, "too near the last bar"),
        (PRICES, {"draws": 10**6}, "draws must be"),
        (PRICES, {"names": 3}, "Did you mean n_names"),
        (PRICES, {"rebalance": "daily"}, "rebalance"),
        (PRICES, {"features": "sector", "sectors": dict.fromkeys(PRICES, "Energy")}, "undated"),
        (PRICES, {"features": "sector", "sectors": {}, "fundamentals": snapshots(PRICES, [None])}, "one table"),
        (PRICES, {"membership": SPELLS.tail(1)}, "never held any"),
    ],
)
def test_bad_input_is_refused(prices, settings, message):
    with pytest.raises(KbarsError, match=message):
        portfolio_study(prices, **settings)
