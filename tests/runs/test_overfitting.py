"""Each statistic both ways: noise passes at about the nominal rate, and a planted edge is found."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import rankdata

from kbars.data import simulate_prices
from kbars.runs import walkforward
from kbars.runs.evidence import rank_p_value
from kbars.runs.followon_family import FAMILY
from kbars.runs.grid import Grid
from kbars.runs.journal import Journal
from kbars.runs.overfitting import active_returns, deflated_sharpe, lead_p_value, overfitting_probability, spa_p_value
from kbars.runs.settings import WalkSettings
from kbars.strategies import Account


def timers(seed, edge=0.0):
    """Eight rules that are in and out of a rising market at random; the first also earns `edge` a bar."""
    random = np.random.default_rng(seed)
    market = 0.001 + 0.01 * random.standard_t(5, 1000)
    returns = market[:, None] * (random.random((100, 8)) < 0.7).repeat(10, axis=0)
    returns[:, 0] += edge
    return returns, market


@pytest.mark.parametrize(
    ("passes", "fewest"),
    [(lambda active: spa_p_value(active, 0) <= 0.05, 1), (lambda active: deflated_sharpe(active) >= 0.95, 0)],
    ids=["spa", "deflated Sharpe, which errs on the safe side"],
)
def test_a_rising_market_earns_no_credit_and_an_edge_does(passes, fewest):
    assert fewest <= sum(passes(active_returns(*timers(seed))) for seed in range(60)) <= 7
    assert sum(passes(active_returns(*timers(seed, 0.002))) for seed in range(10)) >= 9


def test_the_overfitting_probability_is_a_half_on_noise_and_nothing_on_an_edge():
    noise = [np.random.default_rng(seed).standard_normal((400, 5)) for seed in range(200)]
    assert np.mean([overfitting_probability(each, 8) for each in noise]) == pytest.approx(0.5, abs=0.05)
    assert overfitting_probability(timers(0, 0.003)[0]) < 0.02


def test_the_overfitting_probability_equals_the_plain_procedure():
    returns, below = timers(1)[0], []
    blocks = np.split(returns, 8)
    for half in combinations(range(8), 4):
        inside, outside = (np.vstack([blocks[n] for n in range(8) if (n in half) == side]) for side in (True, False))
        rank = rankdata(outside.mean(0) / outside.std(0))[np.argmax(inside.mean(0) / inside.std(0))] / 9
        below.append(np.log(rank / (1 - rank)) < 0)
    assert overfitting_probability(returns, 8) == pytest.approx(np.mean(below))


def test_a_lead_is_told_from_luck():
    assert 10 <= sum(lead_p_value(*timers(seed)[0].T[:2]) <= 0.05 for seed in range(400)) <= 30
    assert lead_p_value(*timers(0, 0.002)[0].T[:2]) < 0.001
    assert lead_p_value(timers(0)[1], timers(0)[1] * 0.999) == 1


def test_settings_that_are_the_benchmark_or_cash_prove_nothing():
    market = timers(0)[1]
    active = active_returns(np.column_stack([market * 0.999 + 1e-9, 0 * market]), market)
    assert deflated_sharpe(active) is None and spa_p_value(active, 0) is None
    assert overfitting_probability(np.column_stack([market, market])) is None


def search_p_value(seed, n_symbols=1, **market):
    """The p-value of a whole search, without the backtrader run."""
    grid = Grid.of(FAMILY, {"n_clusters": [2, 4], "rule": ["long-flat", "long-short"]}, {"window": 200, "seed": seed})
    job = walkforward._Job(FAMILY, grid, WalkSettings(train=250, placebos=19, seeds=1), Account(), {})
    pool, _, _ = walkforward._search_symbols(job, simulate_prices(1400, n_symbols, seed=seed, **market), Journal())
    return rank_p_value(pool.average("score"), pool.average("placebos"))


def test_the_whole_search_is_not_fooled_by_swings_in_drift():
    p_values = np.array([search_p_value(seed, drift_swing=0.4) for seed in range(100)])
    assert 1 <= (p_values <= 0.05).sum() <= 10 and 0.43 < p_values.mean() < 0.62


def test_the_whole_search_finds_a_planted_edge():
    assert sum(search_p_value(seed, 2, edge=-0.4) <= 0.05 for seed in range(10)) >= 8
