"""Tests of a search, on the returns over cash of all its settings, of shape (bars, settings)."""

import math
from itertools import combinations

import numpy as np

from ..base.arrays import Array
from .metrics import sharpe

FEWEST_BARS = 64
_PBO_BLOCKS = 16
_SPA_PERIODS = 250  # returns are summed into at most so many, since arch's time grows with their square
_SPA_BLOCK = 3  # periods, on average, that the bootstrap keeps together
_SPA_DRAWS = 999
_LEAST_RISK = 0.01  # of the benchmark's; a setting with less risk of its own is the benchmark, or cash


def active_returns(returns: Array, benchmark: Array) -> Array:
    """What each setting earned beyond a fixed holding of the benchmark that has the same beta.

    Raw returns would credit any long strategy with the market's drift. Settings that repeat another, or
    have no risk of their own, are left out.
    """
    returns, centred = _distinct_columns(returns), benchmark - benchmark.mean()
    betas = (centred[:, None] * returns).sum(axis=0) / max((centred**2).sum(), 1e-300)
    active = returns - benchmark[:, None] * betas
    return active[:, active.std(axis=0) > max(_LEAST_RISK * benchmark.std(), 1e-12)]


def deflated_sharpe(active: Array) -> float | None:
    """The probability that the best setting's true Sharpe ratio is above 0, given how many were tried."""
    if len(active) < FEWEST_BARS or not active.size:
        return None
    from skfolio.measures import deflated_sharpe_ratio

    ratios = sharpe(active.T, 1)
    found = float(deflated_sharpe_ratio(active[:, ratios.argmax()], ratios))
    return found if np.isfinite(found) else None


def spa_p_value(active: Array, seed: int) -> float | None:
    """Hansen's consistent p-value for the claim that no setting has a positive mean."""
    if len(active) < FEWEST_BARS or not active.size:
        return None
    from arch.bootstrap import SPA

    periods = _block_sums(active, min(len(active), _SPA_PERIODS))
    losses = -periods / np.maximum(periods.std(axis=0), 1e-300)  # on one scale, so that no wild setting hides the rest
    test = SPA(np.zeros(len(losses)), losses, block_size=_SPA_BLOCK, reps=_SPA_DRAWS, studentize=False, seed=seed)
    test.compute()
    return (1 + round(float(test.pvalues["consistent"]) * _SPA_DRAWS)) / (1 + _SPA_DRAWS)


def overfitting_probability(returns: Array, n_blocks: int = _PBO_BLOCKS) -> float | None:
    """How often the best setting on half of the blocks is below the median on the other half, over all halves.

    This is the combinatorially symmetric cross-validation of Bailey, Borwein, Lopez de Prado and Zhu.
    A setting at the median counts as half, so that noise gives 0.5 for any number of settings.
    """
    if len(returns) < FEWEST_BARS or (returns := _distinct_columns(returns)).shape[1] < 2:
        return None
    halves = np.array(list(combinations(range(n_blocks), n_blocks // 2)))
    sums, squares = _block_sums(returns, n_blocks), _block_sums(returns**2, n_blocks)
    counts = _block_sums(np.ones((len(returns), 1)), n_blocks)
    count, total, square = (sum(blocks[column] for column in halves.T) for blocks in (counts, sums, squares))
    variance = square / count - (total / count) ** 2
    inside = total / count / np.sqrt(np.where(variance > 1e-24, variance, np.inf))
    outside = inside[::-1]  # in this order, the complement of a half is as far from the end
    winner = np.take_along_axis(outside, inside.argmax(axis=1)[:, None], axis=1)
    return float(np.mean(1 + np.sign(np.sign(outside - winner).sum(axis=1))) / 2)


def lead_p_value(ours: Array, theirs: Array) -> float | None:
    """How often luck would put one run's Sharpe ratio so far above another's: a paired test at equal volatility."""
    if len(ours) < FEWEST_BARS:
        return None
    ours, theirs = (each / each.std() if each.std() > 1e-12 else 0 * each for each in (ours, theirs))
    if (ours - theirs).std() < _LEAST_RISK:
        return 1.0
    return math.erfc(float(sharpe(ours - theirs, len(ours))) / math.sqrt(2)) / 2


def _block_sums(values: Array, n_blocks: int) -> Array:
    return np.add.reduceat(values, np.arange(n_blocks) * len(values) // n_blocks)


def _distinct_columns(returns: Array) -> Array:
    places = {column.tobytes(): place for place, column in enumerate(returns.T)}
    return returns[:, sorted(places.values())]
