import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import quantstats
from harness import OHLC, make_bars, simulated
from planted import LENGTH, planted

from kbars.base import KbarsError
from kbars.data import load_prices
from kbars.runs import backtest, signal
from kbars.runs.metrics import metrics
from kbars.strategies.ledger import Curve

QUICK = {"window": 100, "placebos": 0}


def ragged():
    frames = {name: simulated(500, seed=seed, edge=-0.2) for seed, name in enumerate("ABCD")}
    return frames | {
        "B": frames["B"].iloc[:300],
        "C": frames["C"].iloc[200:].drop("2001-08-01"),
        "D": frames["D"].iloc[:9],
    }


@pytest.mark.parametrize("cash_rate", [0, 0.03])
def test_metrics_equal_quantstats_and_leave_out_warm_up(cash_rate):
    bars = simulated(600)
    result = backtest(bars, cash_rate=cash_rate, **QUICK)
    assert result.equity.index[0] == bars.index[99] and (result.equity.iloc[0] == 100_000).all()
    for name, returns in result.returns.items():
        stats = quantstats.stats
        theirs = [stats.comp(returns), stats.cagr(returns), stats.volatility(returns)]
        theirs += [stats.sharpe(returns, rf=cash_rate), stats.max_drawdown(returns)]
        assert list(result.runs[name].metrics.values())[:5] == pytest.approx(theirs)


def test_buy_and_hold_by_hand():
    bars = simulated(300)
    shares = 1e5 / 1.0002 / max(bars["close"].iloc[99], bars["open"].iloc[100])
    end = 1e5 + shares * (bars["close"].iloc[-1] - bars["open"].iloc[100] * 1.0002)
    assert backtest(bars, **QUICK).equity["buy_and_hold"].iloc[-1] == pytest.approx(end)


@pytest.mark.parametrize(("hole", "counts"), [(400, True), (50, False)])
def test_yearly_figures_are_of_elapsed_time_across_a_hole_after_warm_up(hole, counts):
    bars = simulated(600)
    holed = bars.set_axis(bars.index[:hole].append(bars.index[hole:] + pd.Timedelta(weeks=520)))
    result = backtest(holed, **QUICK)
    held, dates = result.runs["buy_and_hold"], result.equity.index
    years = (dates[-1] - dates[0]).days / 365.25 if counts else 500 / 252
    assert (1 + held.metrics["cagr"]) ** years - 1 == pytest.approx(held.metrics["total_return"])
    assert held.metrics["cagr"] == pytest.approx(quantstats.stats.cagr(held.returns, periods=result.periods_per_year))
    daily = held.equity.asfreq("B", "ffill").pct_change()  # the account on every day, those in the hole too
    assert held.metrics["volatility"] == pytest.approx(daily.std() * 261**0.5, rel=0.02)


def test_weekly_returns_are_annualised_as_weeks():
    assert metrics(Curve(1.006 ** np.arange(27), np.ones(27)), 52)["cagr"] == pytest.approx(0.365, abs=1e-3)
    assert backtest(simulated(frequency="W-FRI"), **QUICK).summary()["periods_per_year"] == 52


@pytest.mark.parametrize("rule", ["long-short", "vol-target", lambda forecast, held: float(forecast.label == 1)])
@pytest.mark.parametrize("strategy", ["follow-on", "patterns"])
def test_the_ledger_behind_the_evidence_agrees_with_the_reported_runs(rule, strategy):
    result = backtest(ragged(), strategy=strategy, rule=rule, slippage_bps=3, borrow_rate=0.02, cash_rate=0.01, **QUICK)
    np.testing.assert_allclose(result.by_cost.loc[2.0], result.metrics["sharpe"], rtol=1e-9)
    summary = json.loads(json.dumps(result.summary(), allow_nan=False))
    assert summary["orders"]["refused"] == 0 and any(note.startswith("D: left out") for note in summary["notes"])


def test_the_control_is_the_same_rule_with_one_cluster():
    bars = simulated(500)
    assert (
        backtest(bars, **QUICK).runs["no_clusters"].metrics
        == backtest(bars, n_clusters=1, **QUICK).runs["strategy"].metrics
    )


def test_own_feature_columns():
    bars = simulated(400).assign(mood=lambda bars: bars["close"].pct_change(3))
    result = backtest(bars, features=["mood"], **QUICK)
    assert result.equity.index[0] == bars.index[102]
    assert result.by_cost.loc[2.0, "strategy"] == pytest.approx(result.metrics.loc["strategy", "sharpe"])


def test_old_index_opens_are_not_traded():
    result = backtest("sample:sp500", rule="long-short", threshold_bps=1, placebos=0)
    early, bars = result.fills.loc[:"2005"], load_prices("sample:sp500")["SP500"]
    np.testing.assert_allclose(early["price"], bars.loc[early.index, "close"])
    assert len(early) and set(result.fills.loc["2014":, "kind"]) == {"open"} and "next close" in " ".join(result.notes)


def test_a_run_that_never_trades_says_so():
    result = backtest(simulated(), threshold_bps=5000, window=100, placebos=30)
    assert "never traded" in result.verdicts[0].reason and "only 0.0% of bars" in " ".join(result.notes)
    assert set(result.summary()["strategy"].values()) == {0} and result.evidence.p_value == 1


def test_a_few_bars_get_no_verdict():
    result = backtest(simulated(130, edge=-0.4), window=100, rule="long-short", threshold_bps=0)
    assert [(verdict.answer, verdict.reason[:12]) for verdict in result.verdicts] == [("Unknown", "Only 31 bars")] * 2


def test_constant_prices():
    assert backtest(make_bars([5] * 200, [5] * 200), **QUICK).summary()["strategy"]["total_return"] == 0


def test_ruin_is_a_total_loss():
    bars = simulated(200)
    bars.iloc[150:, :4] *= 5
    result = backtest(bars[OHLC], rule=lambda forecast, held: -1, **QUICK)
    assert result.metrics.loc["strategy", ["total_return", "max_drawdown"]].tolist() == [-1, -1]
    assert any(note.startswith("Ruin") for note in result.notes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 299}, "too few bars"),
        ({"cost": 2, "windw": 1}, "no setting cost"),
        ({"cash_rate": 5}, "yearly fraction"),
        ({"strategy": "patterns"}, "too few bars"),
        ({"strategy": "pattern"}, "follow-on, patterns"),
        ({"jobs": 0}, "jobs must be"),
    ],
)
def test_clear_errors(settings, message):
    with pytest.raises(KbarsError, match=message):
        backtest(simulated(), **settings)


def test_signal_is_the_backtests_last_decision():
    settings = {"window": 100, "rule": "vol-target"}
    result, decisions = signal(ragged(), **settings), backtest(ragged(), placebos=0, **settings).decisions
    columns = ["label", "expected_return", "weight"]
    pd.testing.assert_frame_equal(
        result.signals[columns], decisions.groupby("symbol")[columns].last(), check_index_type=False
    )
    assert result.signals["target_weight"].tolist() == pytest.approx(
        (result.signals["weight"] * [0.5, 0, 0.5]).tolist()
    )
    assert all(sum(odds.values()) == pytest.approx(1) for odds in result.odds.values())
    assert "counts as ended" in result.notes[0] and "<table" in result._repr_html_() and "Target weight" in repr(result)


def test_signals_carry_no_notes_on_the_bars_of_a_symbol_that_was_left_out():
    short = simulated(50)
    notes = signal({"A": simulated(), "B": pd.concat([short, short[-1:]])}, window=100).notes
    assert [note.split(",")[0] for note in notes] == ["B: left out"]


def test_a_planted_pattern_is_traded():
    settings = {"strategy": "patterns", "length": LENGTH, "step": 2, "window": 750, "n_clusters": 20, "placebos": 99}
    result = backtest(planted()[0], **settings)
    assert [verdict.answer for verdict in result.verdicts][1] == "Yes" and result.evidence.p_value <= 0.02
    assert backtest(simulated(2500), **settings).verdicts[1].answer == "No"


def test_patterns_on_closes_alone_and_on_constant_prices():
    result = backtest(
        simulated()[["close"]], strategy="patterns", channel_weights=(1, 0, 0), rule="long-short", **QUICK
    )
    assert len(result.fills) and (result.fills["price"] == simulated()["close"][result.fills.index]).all()
    np.testing.assert_allclose(result.by_cost.loc[2.0], result.metrics["sharpe"], rtol=1e-9)
    assert backtest(make_bars([5] * 200, [5] * 200), strategy="patterns", **QUICK).fills.empty


def test_each_run_loads_only_what_it_needs():
    code = """if True:
        import sys
        from kbars import data, runs
        bars = data.load_prices("sample:nasdaq", start="2018")
        runs.signal(bars, window=50), runs.candle_study(bars, max_clusters=4)
        print(*{"backtrader", "scipy.stats"} & set(sys.modules))
        runs.backtest(bars, window=50, placebos=0)
        print(*{"sklearn", "matplotlib", "kbars.clustering.warping"} & set(sys.modules))
    """
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n\n"


def test_heavy_costs_are_explained():
    result = backtest(simulated(1500, frequency="min"), slippage_bps=1, **QUICK)
    years = (len(result.equity) - 1) / result.periods_per_year
    before = result.equity["strategy"].shift().loc[result.fills.index]
    paid = (result.fills["commission"] / before).sum() * 1.5 / years  # slippage adds half as much again
    (note,) = [note for note in result.notes if note.startswith("Costs ran at")]
    assert float(note.split()[3].strip("%").replace(",", "")) / 100 == pytest.approx(paid, rel=0.01)
    assert "threshold_bps" in note and not any("Costs" in note for note in backtest(simulated(600), **QUICK).notes)
