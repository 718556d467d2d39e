"""What followed each pattern, and whether that differs from what followed any window by more than luck.

Outcomes are summed within blocks of dates across all symbols, and only the blocks count as independent: a
crash that hits 500 stocks is one event. Each cluster's excess is divided by the root of its blocks' squares,
which stays sound under fat tails. Flipping the blocks' signs at random then shows how large the best of all
clusters gets by chance, with their correlation kept.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..indicators.pattern_model import OUTCOME_COLUMNS
from ..indicators.windows import separate_occurrences
from .evidence import SIGNIFICANCE
from .histories import Ends, Nearest, SymbolBars

OUTCOME_FORMATS = {
    "cluster": "d",
    "horizon": "d",
    "occurrences": ",d",
    **dict.fromkeys(["mean_return", "unconditional", "excess", "low", "high", "joint_low", "joint_high"], "+.2%"),
    "p_value": ".3f",
    "hit_rate": ".0%",
}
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


def gather_outcomes(
    histories: Mapping[str, SymbolBars], ends: Ends, nearest: Mapping[str, Nearest], horizon: int
) -> Outcomes:
    """What followed all symbols' windows over `horizon` bars."""
    columns, last_days = [], []
    for symbol, rows in ends.items():
        history = histories[symbol]
        returns = history.returns(rows, horizon)
        known = ~np.isnan(returns)
        rows, labels = rows[known], nearest[symbol].labels[known]
        columns.append((history.days[rows], labels, returns[known], separate_occurrences(rows, labels, horizon)))
        last_days.append(history.days[rows + horizon])
    days, labels, returns, counted = map(np.concatenate, zip(*columns))
    # Symbols with different hours or holidays put more dates than bars within one outcome.
    dates = np.unique(days)
    spans = dates.searchsorted(np.concatenate(last_days)) - dates.searchsorted(days)
    return Outcomes(days, labels, returns, counted, max(float(np.median(spans)), horizon) if len(days) else horizon)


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

    parts, shares, widening = _split_into_blocks(outcomes, sizes)
    squares = (parts**2).sum(axis=0)
    tested = (sizes >= FEWEST_OCCURRENCES) & ((shares > 0).sum(axis=0) >= _FEWEST_BLOCKS) & (squares > 1e-26)
    if not tested.any():
        return table
    parts, shares = parts[:, tested], shares[:, tested]
    scaled, flips = (
        parts / np.sqrt(squares[tested]),
        np.random.default_rng(seed).choice([-1.0, 1.0], (_FLIPS, len(parts))),
    )
    best_by_luck = np.sort(np.abs(flips @ scaled).max(axis=1))
    beaten_by = _FLIPS - best_by_luck.searchsorted(np.abs(scaled.sum(axis=0)) / widening - 1e-12)
    table.loc[tested, "p_value"] = np.minimum(n_horizons * (1 + beaten_by) / (1 + _FLIPS), 1)
    table.loc[tested, ["low", "high"]] = _interval(parts, shares, _ALONE * widening)
    joint = best_by_luck[-int((1 + _FLIPS) * SIGNIFICANCE / n_horizons)]
    table.loc[tested, ["joint_low", "joint_high"]] = _interval(parts, shares, joint * widening)
    return table


def _split_into_blocks(outcomes: Outcomes, sizes: Array) -> tuple[Array, Array, float]:
    """By block and cluster, its part of the excess and its share of the occurrences; and a factor on the errors."""
    dates, steps = np.unique(outcomes.days, return_inverse=True)
    width = max(math.ceil(_BLOCK * outcomes.span), math.ceil(len(dates) / _MOST_BLOCKS))
    blocks, gaps = steps // width, outcomes.returns - outcomes.returns.mean()
    cells, count = (blocks * len(sizes) + outcomes.labels)[outcomes.counted], (blocks.max() + 1) * len(sizes)
    shares = np.bincount(cells, None, count).reshape(-1, len(sizes)) / sizes
    parts = np.bincount(cells, gaps[outcomes.counted], count).reshape(-1, len(sizes)) / sizes
    parts -= np.bincount(blocks, gaps)[:, None] / len(blocks)  # the mean of all is uncertain too
    # Outcomes that straddle two blocks share this much of the variance, which the blocks' squares miss.
    straddling = (outcomes.span - 1 / outcomes.span) / (3 * width)
    return parts, shares, (1 - straddling) ** -0.5


def _interval(parts: Array, shares: Array, errors: float) -> Array:
    """The true excesses that the test would not reject, as (low, high). NaN where too few blocks bound them."""
    excess = parts.sum(axis=0)
    square = 1 - errors**2 * (shares**2).sum(axis=0)
    square = np.where(square > 0, square, np.nan)
    middle = (excess - errors**2 * (parts * shares).sum(axis=0)) / square
    reach = np.sqrt(np.maximum(middle**2 - (excess**2 - errors**2 * (parts**2).sum(axis=0)) / square, 0))
    return np.column_stack([middle - reach, middle + reach])
