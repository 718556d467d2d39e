"""Does a candle's cluster say anything of the next candle: at all, of its size, or of its direction?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.arrays import Array
from .evidence import draw_shifts, rank_p_value

FEWEST_SHIFTED = 200  # bars; shifts of fewer are so alike that the size test cries wolf
_DRAWS = 999
_NEIGHBOURS = 50  # bars on each side, whose mean body is the local drift
_MOST_FLIPPED = 20_000  # bars; with more, the statistic has its limiting distribution


@dataclass(frozen=True)
class Dependence:
    """One test.

    Attributes
    ----------
    statistic : float
    p_value : float or None
        None if there are too few bars to tell.
    explained : float or None
        The share of the variance in what is tested that lies between the clusters.
    """

    statistic: float
    p_value: float | None
    explained: float | None = None


def expected_counts(counts: Array) -> Array:
    """The counts that independent labels would give, for tables of shape (..., k, k)."""
    total = counts.sum(axis=(-2, -1), keepdims=True)
    return counts.sum(axis=-1, keepdims=True) * counts.sum(axis=-2, keepdims=True) / total


def g_statistic(counts: Array) -> Array:
    """The likelihood-ratio statistic against independence, for tables of shape (..., k, k)."""
    from scipy.special import rel_entr

    return 2 * rel_entr(counts, expected_counts(counts)).sum(axis=(-2, -1))


def matrix_dependence(counts: Array, seed: int) -> Dependence:
    """The G-test, ranked among random tables with the same totals: rare clusters spoil its chi-squared limit."""
    statistic, rows, columns = float(g_statistic(counts)), counts.sum(axis=1), counts.sum(axis=0)
    if min(np.count_nonzero(rows), np.count_nonzero(columns)) < 2:
        return Dependence(0.0, 1.0)
    tables = random_tables(rows[rows > 0], columns[columns > 0], seed)
    return Dependence(statistic, rank_p_value(statistic, g_statistic(tables) + 1e-9))


def random_tables(rows: Array, columns: Array, seed: int) -> Array:
    """Tables with these totals, of shape (draws, rows, columns), as from shuffled labels.

    `scipy.stats.random_table` does the same, but takes a second to import.
    """
    random, tables = np.random.default_rng(seed), np.empty((_DRAWS, len(rows), len(columns)), int)
    unplaced = np.tile(columns, (_DRAWS, 1))
    for row, total in enumerate(rows):
        wanted = np.full(_DRAWS, total)
        for column in range(len(columns)):
            drawn = random.hypergeometric(unplaced[:, column], unplaced[:, column + 1 :].sum(axis=1), wanted)
            tables[:, row, column], wanted = drawn, wanted - drawn
        unplaced -= tables[:, row]
    return tables


def size_dependence(labels: Array, ranges: Array, seed: int) -> Dependence:
    """Kruskal and Wallis's H for the next bar's range by this bar's label, ranked among shifts of the labels.

    Shifting keeps the persistence of both, which the usual chi-squared limit would take for dependence.
    """
    labels, ranks = labels[:-1], pd.Series(ranges[1:].round(12)).rank().to_numpy()
    length, ranks = len(labels), ranks - ranks.mean()
    spectrum, between = np.fft.rfft(ranks), np.zeros(length)
    for label in np.unique(labels):
        members = labels == label
        between += np.fft.irfft(spectrum * np.fft.rfft(members).conj(), length) ** 2 / members.sum()
    explained = between / max(ranks @ ranks, 1.0)
    shifts = draw_shifts([length], length, seed)[:, 0]
    p_value = rank_p_value(explained[0], explained[shifts]) if len(ranges) >= FEWEST_SHIFTED else None
    return Dependence(float(explained[0] * (length - 1)), p_value, float(explained[0]))


def direction_dependence(labels: Array, bodies: Array, seed: int) -> Dependence:
    """Whether the next bar's mean body differs by this bar's label, ranked among random flips of its sign.

    A flip keeps each bar's size, so volatility clustering is no evidence. Bodies are measured from the
    drift around them, so its slow swings are none either.
    """
    from scipy.special import chdtrc

    labels, moves = labels[:-1], _less_local_drift(bodies)
    squares, sizes, sums = (np.bincount(labels, weights) for weights in (moves**2, None, moves))
    tested = np.flatnonzero(squares > 1e-24 * sizes)
    if len(tested) < 2:
        return Dependence(0.0, 1.0, 0.0)
    squares, sizes, sums = squares[tested], sizes[tested], sums[tested]

    def contrast(sums: Array) -> Array:
        """The squared standard errors by which the clusters' means lie from their common one."""
        common = (sums * sizes / squares).sum(axis=-1, keepdims=True) / (sizes**2 / squares).sum()
        return ((sums - common * sizes) ** 2 / squares).sum(axis=-1)

    statistic = float(contrast(sums))
    p_value = float(chdtrc(len(tested) - 1, statistic))  # chi-squared
    if len(moves) <= _MOST_FLIPPED:
        random, by_label = np.random.default_rng(seed), (labels[:, None] == tested) * moves[:, None]
        kept = [random.integers(2, size=(_DRAWS // 9, len(moves)), dtype=bool) @ by_label for _ in range(9)]
        ranked = rank_p_value(statistic, contrast(2 * np.vstack(kept) - sums)) or 1.0
        p_value = ranked if ranked > 1 / (_DRAWS + 1) else min(ranked, p_value)  # beyond every flip, the limit serves
    explained = ((sums**2 / sizes).sum() - sums.sum() ** 2 / sizes.sum()) / squares.sum()
    return Dependence(statistic, p_value, float(explained))


def _less_local_drift(bodies: Array) -> Array:
    """Each bar's body from the second on, less the mean of its neighbours'. The bar before it is no neighbour."""
    bar, totals = np.arange(1, len(bodies)), np.r_[0, bodies.cumsum()]
    first, last = np.maximum(bar - 1 - _NEIGHBOURS, 0), np.minimum(bar + 1 + _NEIGHBOURS, len(bodies))
    return bodies[1:] - (totals[last] - totals[first] - bodies[1:] - bodies[:-1]) / (last - first - 2)
