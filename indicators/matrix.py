"""The follow-on matrix of a sliding window, and the returns that it forecasts.

A signal from the close of bar t fills on bar t+1 and is held to the fill on bar t+2. So the matrix gives
the odds of bar t+1's label, and each label is worth the mean fill-to-fill return of the window's bars
that carry it. The newest bar's return is unfinished, and is left out.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiler import inlined, subroutine


class Transitions(NamedTuple):
    """Running counts over a window, in the k-means' slots. Only bars whose label changes are counted again."""

    labels: Array  # (window,) as last counted
    returns: Array  # (window,) from the bar's fill to the next bar's
    counts: Array  # (k, k) of a label followed by a label
    moments: Array  # (k, 3) by label: the number of returns, their sum, and the sum of their squares


def new_transitions(n_clusters: int, length: int) -> Transitions:
    """The counts of an empty window."""
    counts, moments = np.zeros((n_clusters, n_clusters)), np.zeros((n_clusters, 3))
    return Transitions(np.zeros(length, np.int64), np.zeros(length), counts, moments)


@inlined
def follow_probability(count: Any, row_total: Any, frequency: Any, prior_strength: float) -> Any:
    """The odds of a label after another: its share of the row, drawn toward its overall frequency."""
    return (count + prior_strength * frequency) / (row_total + prior_strength)


@subroutine
def _count(seen: Transitions, slot: int, sign: float) -> None:
    """Add the step from `slot` to the bar after it, or with a `sign` of -1 take it out."""
    label, gain = seen.labels[slot], seen.returns[slot]
    seen.counts[label, seen.labels[slot + 1 - len(seen.labels)]] += sign
    seen.moments[label, 0] += sign
    seen.moments[label, 1] += sign * gain
    seen.moments[label, 2] += sign * gain * gain


@subroutine
def _count_afresh(seen: Transitions, labels: Array) -> None:
    """Count a window whose newest bar is in the last slot. This clears the sums' rounding error."""
    for label in range(len(seen.counts)):
        seen.moments[label, 0] = seen.moments[label, 1] = seen.moments[label, 2] = 0.0
        for follower in range(len(seen.counts)):
            seen.counts[label, follower] = 0.0
    for slot in range(len(labels)):
        seen.labels[slot] = labels[slot]
    for slot in range(len(labels) - 1):
        _count(seen, slot, 1.0)


@subroutine
def count_bar(seen: Transitions, labels: Array, newest: int, finished_return: float) -> None:
    """Bring the counts up to `labels`, whose slot `newest` has just taken the oldest bar's place."""
    seen.returns[newest - 1] = finished_return
    if newest == len(labels) - 1:
        _count_afresh(seen, labels)
        return
    _count(seen, newest, -1.0)
    seen.labels[newest] = labels[newest]
    _count(seen, newest - 1 if newest else len(labels) - 1, 1.0)
    differences = 0
    for slot in range(len(labels)):
        differences |= seen.labels[slot] ^ labels[slot]
    for slot in range(len(labels) if differences else 0):
        if seen.labels[slot] != labels[slot]:
            before = slot - 1 if slot else len(labels) - 1
            for sign in (-1.0, 1.0):
                _count(seen, slot, sign)
                if before != newest:
                    _count(seen, before, sign)
                seen.labels[slot] = labels[slot]


@subroutine
def forecast_labels(seen: Transitions, sizes: Array, prior_strength: float, worth: Array, table: Array) -> None:
    """Fill `table[label]` with the expected return, volatility and significance after that label.

    Significance is in standard errors: how far what followed the label is from the window as a whole,
    were labels independent. `worth` is scratch room of shape (k, 3).
    """
    k, steps = len(sizes), len(seen.labels) - 1
    all_sum = all_squares = mean = spread = 0.0
    for label in range(k):
        all_sum, all_squares = all_sum + seen.moments[label, 1], all_squares + seen.moments[label, 2]
    for label in range(k):
        count = seen.moments[label, 0]
        worth[label, 0] = sizes[label] / (steps + 1)
        worth[label, 1] = seen.moments[label, 1] / count if count else all_sum / steps
        worth[label, 2] = seen.moments[label, 2] / count if count else all_squares / steps
        mean += worth[label, 0] * worth[label, 1]
    for label in range(k):
        spread += worth[label, 0] * (worth[label, 1] - mean) ** 2

    for label in range(k):
        count = seen.moments[label, 0]
        expected = squares = excess = 0.0
        for follower in range(k):
            odds = follow_probability(seen.counts[label, follower], count, worth[follower, 0], prior_strength)
            expected, squares = expected + odds * worth[follower, 1], squares + odds * worth[follower, 2]
            excess += seen.counts[label, follower] * (worth[follower, 1] - mean)
        variance = spread * count * (1 - count / steps)
        table[label, 0] = expected
        table[label, 1] = math.sqrt(max(squares - expected * expected, 0.0))
        table[label, 2] = excess / math.sqrt(variance) if variance > 1e-24 else 0.0
