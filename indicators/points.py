"""A whole history of candles as the points that the rolling model sees one at a time."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiler import compiled
from .features import ratios, rescale
from .rows import FIRST_FEATURE
from .settings import CandleSettings


class Candles(NamedTuple):
    """`points` of shape (bars, features), and the running average of the log range at each bar's close."""

    points: Array
    normal_ranges: Array


def describe_candles(rows: Array, settings: CandleSettings) -> Candles:
    """The features of `bar_rows`."""
    plain, scaled, normal_ranges = np.empty((len(rows), 3)), np.empty((len(rows), 3)), np.empty(len(rows))
    _describe_all(rows, plain, scaled, normal_ranges)
    points = rows[:, FIRST_FEATURE:] if settings.columns else scaled if settings.features == "scaled" else plain
    return Candles(points, normal_ranges)


def nearest_centroids(points: Array, centroids: Array) -> Array:
    """Each point's label. A centroid of NaN, an empty cluster, gets none."""
    from scipy.cluster.vq import vq

    live = np.flatnonzero(~np.isnan(centroids[:, 0]))
    origin = centroids[live[0]]  # vq may expand the square, which loses digits far from 0
    return live[vq(points - origin, centroids[live] - origin, check_finite=False)[0]]


def count_pairs(first: Array, second: Array, n_first: int, n_second: int) -> Array:
    """Shape (n_first, n_second): how often each label of `first` stands beside each of `second`."""
    return np.bincount(first * n_second + second, minlength=n_first * n_second).reshape(n_first, n_second)


@compiled
def _describe_all(rows: Array, plain: Array, scaled: Array, normal_ranges: Array) -> None:
    normal_range = -1.0
    for bar in range(len(rows)):
        for point in (plain[bar], scaled[bar]):
            ratios(rows[bar, 1], rows[bar, 2], rows[bar, 3], rows[bar, 4], point)
        normal_range = normal_ranges[bar] = rescale(scaled[bar], normal_range)
