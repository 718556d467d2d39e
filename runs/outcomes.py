"""What followed each pattern, and whether that differs from what followed any window by more than luck.

Outcomes are summed within blocks of dates across all symbols, and only the blocks count as independent: a
crash that hits 500 stocks is one event. Each cluster's excess is divided by the root of its blocks' squares,
which stays sound under fat tails. Flipping the blocks' signs at random then shows how large the best of all
clusters gets by chance, with their correlation kept.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..indicators.pattern_model import OUTCOME_COLUMNS
from .evidence import SIGNIFICANCE

FEWEST_OCCURRENCES = 10
_FEWEST_BLOCKS = 5
_BLOCK = 4  # horizons in a block of dates
_MOST_BLOCKS = 500
_FLIPS = 9999
_ALONE = 1.96  # standard errors, for one cluster's 95% interval


class Outcomes(NamedTuple):
    """All test windows whose return at one horizon is known."""

    days: Array  # of each window's last bar
    labels: Array
    returns: Array
    counted: Array  # whether it overlaps no earlier counted outcome of its symbol and cluster
    span: float  # the dates of all symbols that one outcome usually covers


def judge_outcomes(outcomes: Outcomes, n_clusters: int, n_horizons: int = 1, seed: int = 0) -> pd.DataFrame:
    """One row of `OUTCOME_COLUMNS` for each cluster. The allowance for luck covers all `n_horizons`."""
    table = pd.DataFrame(np.nan, pd.RangeIndex(n_clusters, name="cluster"), list(OUTCOME_COLUMNS))
    labels, returns = outcomes.labels[outcomes.counted], outcomes.returns[outcomes.counted]
    table["occurrences"] = sizes = np.bincount(labels, minlength=n_clusters)
    if not len(returns):
        return table
    sizes, usual = np.where(sizes > 0, sizes, np.nan), outcomes.returns.mean()
    table["mean_return"], table["unconditional"] = np.bincount(labels, returns, n_clusters) / sizes, usual
    table["hit_rate"] = np.bincount(labels, returns > 0, n_clusters) / sizes
    table["excess"] = table["mean_return"] - usual

    dates, steps = np.unique(outcomes.days, return_inverse=True)
    width = max(int(np.ceil(_BLOCK * outcomes.span)), -(-len(dates) // _MOST_BLOCKS))
    blocks, count = steps // width, (len(dates) - 1) // width + 1
    cells = blocks[outcomes.counted] * n_clusters + labels
    shares, parts = (
        np.bincount(cells, weights, count * n_clusters).reshape(count, -1) / sizes
        for weights in (None, returns - usual)
    )
    parts -= np.bincount(blocks, outcomes.returns - usual)[:, None] / len(blocks)  # the mean of all is uncertain too
    squares = (parts**2).sum(axis=0)
    tested = (sizes >= FEWEST_OCCURRENCES) & ((shares > 0).sum(axis=0) >= _FEWEST_BLOCKS) & (squares > 1e-26)
    if not tested.any():
        return table
    parts, shares = parts[:, tested], shares[:, tested]
    # Outcomes that straddle two blocks share this much of the variance, which the blocks' squares miss.
    widening = (1 - (outcomes.span - 1 / outcomes.span) / (3 * width)) ** -0.5
    scaled = parts / np.sqrt(squares[tested])
    best = np.sort(np.abs(np.random.default_rng(seed).choice([-1.0, 1.0], (_FLIPS, count)) @ scaled).max(axis=1))
    beaten_by = _FLIPS - best.searchsorted(np.abs(scaled.sum(axis=0)) / widening - 1e-12)
    table.loc[tested, "p_value"] = np.minimum(n_horizons * (1 + beaten_by) / (1 + _FLIPS), 1)
    table.loc[tested, ["low", "high"]] = _interval(parts, shares, _ALONE * widening)
    joint = best[-int((1 + _FLIPS) * SIGNIFICANCE / n_horizons)] * widening
    table.loc[tested, ["joint_low", "joint_high"]] = _interval(parts, shares, joint)
    return table


def _interval(parts: Array, shares: Array, errors: float) -> Array:
    """The true excesses that the test would not reject, as (low, high). NaN where too few blocks bound them."""
    excess = parts.sum(axis=0)
    square = 1 - errors**2 * (shares**2).sum(axis=0)
    square = np.where(square > 0, square, np.nan)
    middle = (excess - errors**2 * (parts * shares).sum(axis=0)) / square
    reach = np.sqrt(np.maximum(middle**2 - (excess**2 - errors**2 * (parts**2).sum(axis=0)) / square, 0))
    return np.column_stack([middle - reach, middle + reach])
