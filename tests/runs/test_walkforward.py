import json

import numpy as np
import pandas as pd
import pytest
from harness import simulated

from kbars.base import KbarsError
from kbars.data import simulate_prices
from kbars.indicators import CandleSettings
from kbars.runs import walk_forward
from kbars.runs.engine import Engine
from kbars.runs.followon_family import FollowOnFamily
from kbars.runs.metrics import returns_of, sharpe
from kbars.strategies import Account, Market, RuleSettings, Targets, run_ledger
from kbars.strategies.forecasts import Forecasts

GRID = {"n_clusters": [2, 4], "rule": ["long-flat", "long-short"]}
QUICK = {"grid": GRID, "window": 100, "train": 100, "test": 50, "placebos": 0, "seeds": 1}


def test_it_is_the_plain_procedure_traded_in_backtrader():
    bars, account = simulated(600, edge=-0.2), Account(cost_bps=7, cash_rate=0.02)
    result, market = walk_forward(bars, **QUICK, cost_bps=7, cash_rate=0.02), Market.from_prices({"SIM": bars})
    weights, returns = [], []
    for setting in result.grid.settings:
        forecasts = Forecasts.from_bars(bars, "SIM", CandleSettings(n_clusters=setting["n_clusters"], window=100))
        weights.append(pd.Series(forecasts.weights(RuleSettings(rule=setting["rule"])), bars.index[99:]))
        curve = run_ledger(market, Targets(np.arange(99, 600), weights[-1].to_numpy()[:, None], True), account)
        returns.append(pd.Series(returns_of(curve.equity), bars.index[100:]))
    held = pd.Series(np.nan, bars.index)
    for fold in result.folds.itertuples():
        scores = [sharpe(each[fold.train_start : fold.train_end].to_numpy(), 252, 0.02) for each in returns]
        assert scores[fold.setting] == pytest.approx(max(scores)) == fold.train_sharpe
        decided = bars.index[bars.index.get_loc(fold.test_start) - 1]
        held[decided:] = weights[fold.setting][decided:]
    assert result.folds["setting"].nunique() > 1

    engine, steps = Engine({"SIM": bars}, market, account, 201, 252), np.arange(201, 600)
    by_hand = {"strategy": held, "untuned": weights[0], "buy_and_hold": pd.Series(1.0, bars.index)}
    for name, each in by_hand.items():
        run = engine.follow(name, Targets(steps, each.to_numpy()[-399:, None], True))
        np.testing.assert_allclose(result.equity[name], run.equity, rtol=1e-9)
        assert result.metrics.loc[name].to_dict() == pytest.approx(run.metrics)
    assert result.evidence.sharpe == pytest.approx(result.run.metrics["sharpe"])


@pytest.mark.parametrize("spans", [{}, {"train": "5m", "test": "7w", "gap": 0, "anchored": True}])
def test_nothing_depends_on_later_bars(spans):
    prices, other = simulate_prices(500, 3, edge=-0.2), simulate_prices(500, 3, seed=9)
    prices = {"A": prices["SIM1"], "B": prices["SIM2"].iloc[120:], "C": prices["SIM3"].drop(other["SIM3"].index[::7])}
    whole = walk_forward(prices, **QUICK | spans)
    cut = whole.folds["test_start"].iloc[-3]
    changed = {name: pd.concat([bars[:cut], other["SIM1"][cut:].iloc[1:40]]) for name, bars in prices.items()}
    part = walk_forward(changed, **QUICK | spans)
    pd.testing.assert_frame_equal(part.equity[:cut], whole.equity[:cut])
    known = whole.folds.index[-3]
    pd.testing.assert_frame_equal(part.choices.loc[:known].iloc[:, :3], whole.choices.loc[:known].iloc[:, :3])


def test_a_planted_edge_passes_every_check_and_noise_does_not():
    settings = {"grid": {"n_clusters": [1, 3, 4]}, "placebos": 39, "seeds": 3}
    found = walk_forward(simulated(2500, edge=-0.4), **settings)
    assert [verdict.answer for verdict in found.verdicts] == ["Yes", "Yes"]
    assert found.evidence.by_seed.nunique() == 3 and found.checks["seeds"].passed and found.checks["spa"].passed
    assert found.evidence.by_cost.is_monotonic_decreasing
    noise = walk_forward(simulated(1500), **settings)
    assert noise.verdicts[0].answer == "No" and noise.checks["seeds"].passed is False


def test_labels_are_computed_once_for_all_folds_rules_costs_and_placebos(monkeypatch):
    fits, fit = [], FollowOnFamily.fit
    monkeypatch.setattr(FollowOnFamily, "fit", lambda *given: fits.append(given[2]["n_clusters"]) or fit(*given))
    walk_forward(simulated(400), **QUICK | {"placebos": 20})
    assert sorted(fits) == [1, 2, 4]


def test_bad_symbols_are_reported_and_the_rest_are_as_if_alone():
    made = simulate_prices(500, 3)
    good = {"A": made["SIM1"], "LATE": made["SIM2"].iloc[170:], "ENDS": made["SIM3"].iloc[:330]}
    bad = {"SHORT": made["SIM1"].iloc[-110:], "TINY": made["SIM1"].iloc[:3], "CLOSES": made["SIM2"][["close"]]}
    result = walk_forward(good | bad, **QUICK)
    assert list(result.by_symbol.index) == list(good) and np.isfinite(result.equity).all(axis=None)
    assert {note.split(":")[0] for note in result.notes if "left out" in note} == set(bad)
    assert result.by_symbol["folds"].tolist() == [6, 3, 3]
    pd.testing.assert_series_equal(
        result.by_symbol.loc["A"], walk_forward({"A": good["A"]}, **QUICK).by_symbol.loc["A"]
    )
    with pytest.raises(KbarsError, match=r"None of X, Y can be used\. X: missing columns"):
        walk_forward(dict.fromkeys("XY", bad["CLOSES"]), **QUICK)


def test_the_result_is_the_same_for_any_number_of_workers():
    for prices in (simulate_prices(400), simulate_prices(400, 3)):
        one, three = (walk_forward(prices, **QUICK | {"placebos": 25, "seeds": 2}, jobs=jobs) for jobs in (1, 3))
        assert one.summary() == three.summary()
        assert (one.evidence.placebo_sharpes == three.evidence.placebo_sharpes).all()


def test_a_users_own_rules_and_features_are_tuned():
    bars = simulated(450).assign(move=lambda bars: bars["close"].pct_change(5))
    rules = [lambda forecast, held: float(forecast.expected_return > 0), lambda forecast, held: 0.5]
    result = walk_forward(bars, **QUICK | {"grid": {"rule": rules, "features": ["scaled", ["move"]]}})
    assert result.by_setting["name"].nunique() == 4 and result.folds["train_start"].iloc[0] == bars.index[105]
    json.dumps(result.summary(), allow_nan=False)


def test_flat_prices_give_a_result_that_says_so():
    result = walk_forward(simulated(400).assign(open=5.0, high=5.0, low=5.0, close=5.0), **QUICK | {"placebos": 19})
    assert "The strategy never traded." in result.notes and result.verdicts[0].answer == "No"
    json.dumps(result.summary(), allow_nan=False)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"grid": {"n_cluster": [2, 3]}}, "Did you mean n_clusters"),
        ({"grid": {"n_clusters": []}}, "list of values"),
        ({"grid": {"rule": "long-flat"}}, "list of values"),
        ({"grid": {"seed": [1, 2]}}, "only luck"),
        ({"grid": {"cost_bps": [1, 2]}}, "cannot be in the grid"),
        ({"grid": {"window": [50, 60]}}, "both fixed and in the grid"),
        ({"grid": {"threshold_bps": range(5000)}}, "the most is 1,000"),
        ({"grid": [2, 3]}, "grid must map"),
        ({"strategy": "moon"}, "follow-on, portfolio, patterns"),
        ({"window": 5000}, "Too few bars"),
        ({"tarin": 50}, "Did you mean train"),
        ({"seeds": 0}, "seeds must be"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(KbarsError, match=words):
        walk_forward(simulated(400), **QUICK | settings)
