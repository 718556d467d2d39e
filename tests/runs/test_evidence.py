from dataclasses import replace

import numpy as np
import pytest
from harness import simulated

from kbars.indicators import CandleSettings
from kbars.runs import backtest
from kbars.runs.engine import Engine
from kbars.runs.evidence import draw_shifts, weigh_evidence
from kbars.runs.journal import Journal
from kbars.runs.verdicts import against_buy_and_hold, against_luck
from kbars.strategies import Account, Market, RuleSettings
from kbars.strategies.forecasts import Forecasts
from kbars.strategies.market import Slices


def p_value(bars, seed):
    """What `backtest` reports, without its three backtrader runs."""
    forecasts, market = Forecasts.from_bars(bars, "A", CandleSettings()), Market.from_prices({"A": bars})
    slices, shifts = Slices(market, [forecasts.frame.index]), draw_shifts([len(forecasts.labels)], 99, seed)

    def shifted(shift):
        return slices.targets([forecasts.weights(RuleSettings(), shift[0])])

    return weigh_evidence(Engine({}, market, Account(), 499, 252), shifted, shifts, shifted([0]), Journal()).p_value


def test_the_short_cut_is_what_backtest_reports():
    assert p_value(simulated(900), 0) == backtest(simulated(900), placebos=99).evidence.p_value


@pytest.mark.parametrize("drift_swing", [0, 0.4])
def test_noise_is_rarely_called_an_edge(drift_swing):
    alarms = [p_value(simulated(2000, seed=seed, drift_swing=drift_swing), seed) <= 0.05 for seed in range(200)]
    assert sum(alarms) <= 16  # of 200; a true rate of 5% gives more one time in 40


def test_a_planted_edge_is_found():
    assert np.mean([p_value(simulated(2000, seed=seed, edge=-0.3), seed) <= 0.05 for seed in range(40)]) >= 0.75


def test_at_the_break_even_cost_the_sharpe_ratios_meet():
    bars = simulated(2000, edge=-0.4)
    result = backtest(bars, placebos=99)
    assert [verdict.answer for verdict in result.verdicts] == ["Yes", "Yes"]
    there = backtest(bars, cost_bps=result.evidence.break_even_bps, placebos=0).metrics["sharpe"]
    assert there["strategy"] == pytest.approx(there["buy_and_hold"], abs=1e-3)


def test_break_even_is_zero_for_a_rule_that_loses_before_costs():
    result = backtest(
        simulated(1000, edge=-0.4), rule=lambda forecast, held: -np.sign(forecast.expected_return), placebos=0
    )
    assert result.evidence.break_even_bps == 0 and result.verdicts[1].answer == "Unknown"


def test_a_lead_too_small_to_matter_is_no_win():
    run = backtest(simulated(900), placebos=0).runs["buy_and_hold"]

    def ahead(**leads):
        return replace(run, metrics={name: value + leads.get(name, 0) for name, value in run.metrics.items()})

    barely = ahead(sharpe=0.004, cagr=0.001, total_return=0.02)
    verdict = against_buy_and_hold(barely, run)
    assert verdict.answer == "No" and verdict.reason.startswith("It did about the same.")
    partly = against_buy_and_hold(ahead(sharpe=0.2, cagr=0.001), run)
    assert partly.answer == "Partly" and "yearly return is too small" in partly.reason
    assert against_buy_and_hold(ahead(sharpe=0.2, cagr=0.03), run).answer == "Yes"
    assert "the same" not in against_buy_and_hold(ahead(sharpe=-0.2), run).reason
    assert [against_luck(each, run, 0.01, 99).answer for each in (barely, ahead(sharpe=0.2))] == ["No", "Yes"]


def test_shifts_keep_their_distance_and_are_shared():
    shifts = draw_shifts([1000, 1000, 160], 999, 0)
    assert len(set(shifts[:, 0])) == len(shifts) == 901 and (shifts[:, 0] == shifts[:, 1]).all()
    assert shifts.min() == 50 and shifts.max(axis=0).tolist() == [950, 950, 110]
