"""The candle study's out-of-sample part: stop the rolling model now and then, and hold it to the bars that follow."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..clustering.sliding import SlidingKMeans
from ..indicators.matrix import follow_probability
from ..indicators.model import CandleModel
from ..indicators.points import Candles, count_pairs, nearest_centroids
from ..indicators.settings import CandleSettings
from .dependence import expected_counts

_STOPS_PER_WINDOW = 25
_MOST_STOPS = 1000
_VOLATILITY_LEVELS = 5
_LAGS = (0.04, 0.2, 0.5, 1, 2)  # in windows
_PAIRS_PER_LAG = 40


@dataclass(frozen=True)
class Snapshots:
    """The rolling model at each stop.

    Attributes
    ----------
    ends : ndarray of shape (stops,)
        How many bars it had seen.
    centroids : ndarray of shape (stops, k, features)
    sizes : ndarray of shape (stops, k)
    matrices : ndarray of shape (stops, k, k)
    """

    settings: CandleSettings
    ends: Array
    centroids: Array
    sizes: Array
    matrices: Array


def take_snapshots(rows: Array, settings: CandleSettings, symbol: str) -> Snapshots:
    """Run the model over `bar_rows`. The last stop leaves at least one bar to forecast."""
    stride = max(settings.window // _STOPS_PER_WINDOW, (len(rows) - settings.window) // _MOST_STOPS)
    ends, model, seen = np.arange(settings.window, len(rows), stride), CandleModel(**asdict(settings)), []
    for block in np.split(rows, ends)[:-1]:
        model.take(block, symbol)
        seen.append((model.centroids, model.sizes, model.matrix))
    return Snapshots(settings, ends, *map(np.array, zip(*seen)))


def score_forecasts(snapshots: Snapshots, candles: Candles) -> dict[str, float]:
    """The mean log-loss, in nats, of three forecasts of the next label, each made before its bar.

    `frequencies` ignores this candle and `matrix` reads its label. `ewma` is the matrix's estimator given,
    in place of the label, the fifth of the window in which the running average of the range now lies.
    `p_value` is that of the matrix being no better than the frequencies.
    """
    from scipy.special import stdtr

    k, window, prior = snapshots.settings.n_clusters, snapshots.settings.window, snapshots.settings.prior_strength
    ends, blocks = snapshots.ends, []
    for stop, (end, until) in enumerate(zip(ends, [*ends[1:], len(candles.points)])):
        labels = nearest_centroids(candles.points[end - window : until], snapshots.centroids[stop])
        ranges = candles.normal_ranges[end - window : until]
        levels = np.sort(ranges[:window])[window * np.arange(1, _VOLATILITY_LEVELS) // _VOLATILITY_LEVELS]
        levels = levels.searchsorted(ranges)
        frequencies, outcomes = snapshots.sizes[stop] / window, labels[window:]
        counts = count_pairs(levels[: window - 1], labels[1:window], _VOLATILITY_LEVELS, k)
        by_level = follow_probability(counts, counts.sum(axis=1, keepdims=True), frequencies, prior)
        odds = (
            frequencies[outcomes],
            snapshots.matrices[stop][labels[window - 1 : -1], outcomes],
            by_level[levels[window - 1 : -1], outcomes],
        )
        blocks.append(-np.log(odds).sum(axis=1))
    losses = np.array(blocks)
    gains = losses[:, 0] - losses[:, 1]
    error = gains.std(ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else np.nan
    p_value = 1.0 if error < 1e-12 else float(stdtr(len(gains) - 1, -gains.mean() / error))  # Student's t
    means = losses.sum(axis=0) / (len(candles.points) - window)
    return {**dict(zip(("frequencies", "matrix", "ewma"), means.tolist())), "p_value": p_value}


def measure_drift(snapshots: Snapshots, points: Array) -> pd.DataFrame:
    """How far the model has moved after so many bars, beside the same for the candles in random order.

    `relabelled` is the share of a window's candles that the older centroids would group otherwise.
    `matrix_correlation` is between the two windows' departures from independence, both labelled by the
    older centroids. Shuffled candles have no drift and no memory: they show what sampling alone does,
    and what windows share by overlapping.
    """
    settings, ends = snapshots.settings, snapshots.ends
    shuffled = np.random.default_rng(settings.seed).permutation(points)
    model, centroids = SlidingKMeans(settings.n_clusters, settings.window, settings.seed), []
    for block in np.split(shuffled, ends)[:-1]:
        model.update(block)
        centroids.append(model.centroids)
    stride = int(ends[1] - ends[0]) if len(ends) > 1 else settings.window
    lags = sorted(lag for lag in {int(np.ceil(share * settings.window / stride)) for share in _LAGS} if lag < len(ends))
    rows = [
        np.column_stack(
            [_change(points, snapshots.centroids, ends, lag), _change(shuffled, centroids, ends, lag)]
        ).ravel()
        for lag in lags
    ]
    return drift_frame(np.array(lags) * stride, np.array(rows))


def drift_frame(bars_later: Array, values: Array) -> pd.DataFrame:
    """What `measure_drift` returns, from its index and its values."""
    columns = ["relabelled", "relabelled_if_shuffled", "matrix_correlation", "correlation_if_shuffled"]
    return pd.DataFrame(values.reshape(-1, len(columns)), pd.Index(bars_later, int, name="bars_later"), columns)


def _change(points: Array, centroids: Sequence[Array] | Array, ends: Array, lag: int) -> tuple[float, float]:
    """The share relabelled and the matrices' correlation, over pairs of stops that lie `lag` apart."""
    from scipy.optimize import linear_sum_assignment

    window, k = ends[0], len(centroids[0])
    relabelled, departures = [], []
    for old in np.unique(np.linspace(0, len(ends) - lag - 1, _PAIRS_PER_LAG).astype(int)):
        then, now = (points[ends[stop] - window : ends[stop]] for stop in (old, old + lag))
        stale = nearest_centroids(now, centroids[old])
        shared = count_pairs(stale, nearest_centroids(now, centroids[old + lag]), k, k)
        relabelled.append(1 - shared[linear_sum_assignment(shared, maximize=True)].sum() / window)
        departures.append([_departures(nearest_centroids(then, centroids[old]), k), _departures(stale, k)])
    older, newer = np.swapaxes(departures, 0, 1)
    scale = np.sqrt((older**2).sum() * (newer**2).sum())
    return float(np.mean(relabelled)), float((older * newer).sum() / scale) if scale else np.nan


def _departures(labels: Array, k: int) -> Array:
    """Pearson's residual for each cell of the follow-on counts."""
    counts = count_pairs(labels[:-1], labels[1:], k, k)
    expected = expected_counts(counts)
    return (counts - expected) / np.sqrt(np.where(expected > 0, expected, 1))
