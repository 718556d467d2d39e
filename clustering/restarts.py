"""k-means++ with restarts on the compiled Lloyd loop, for jobs that fit many small sets of points."""

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.compiler import compiled
from ..base.errors import KbarsError, require_whole
from ..base.limits import MAX_CLUSTERS, MAX_SEED
from .challenger import scramble, seed_partition
from .lloyd import Partition, Window, converge, new_partition, new_window

RESTARTS = 30
_RESOLUTION = 1e-24  # of squared distance, among points brought within one unit of their mean
_TIE = 1 - 1e-9  # a later start must beat the best by more than rounding


@dataclass(frozen=True)
class Fit:
    """The best of several starts. It has fewer than k clusters if there are fewer distinct points.

    Attributes
    ----------
    labels : ndarray of shape (points,)
    centroids, starts : ndarray of shape (clusters, features)
        Where each centroid ended, and the point on which k-means++ first put it.
    inertia : float
        The sum of squared distances from the points to their centroids.
    """

    labels: Array
    centroids: Array
    starts: Array
    inertia: float


def checked_points(points: Array) -> Array:
    """`points` as finite floats of shape (points, features)."""
    points = np.asarray(points, float)
    if points.ndim != 2 or not points.size or not np.isfinite(points).all():
        raise KbarsError("points must be finite numbers, with a row for each point and a column for each feature.")
    return points


def fit_kmeans(points: Array, n_clusters: int, seed: int = 0, restarts: int = RESTARTS) -> Fit:
    """Cluster `points` of shape (points, features) from `restarts` greedy k-means++ starts, and keep the best."""
    points = checked_points(points)
    require_whole("n_clusters", n_clusters, 1, MAX_CLUSTERS)
    require_whole("seed", seed, 0, MAX_SEED)
    require_whole("restarts", restarts, 1, 100_000)
    length, width = points.shape
    centre = points.mean(axis=0)
    unit = float(np.abs(points - centre).max()) or 1.0
    window = new_window(width, length)
    window.points[:width] = ((points - centre) / unit).T
    partition = new_partition(n_clusters, window)
    starts = np.empty_like(partition.centroids)
    inertia = _restart(window, partition, starts, int(seed), int(restarts))
    used = partition.sizes > 0
    return Fit(
        (used.cumsum() - 1)[partition.labels],
        centre + unit * partition.centroids[used, :width],
        centre + unit * starts[used, :width],
        inertia * unit**2,
    )


@compiled
def _restart(window: Window, partition: Partition, starts: Array, seed: int, restarts: int) -> float:
    """Try each start, then run the best again: that is cheaper than copying every improvement."""
    best, lowest, inertia = 0, np.inf, np.inf
    for attempt in range(restarts + 1):
        seed_partition(window, partition, _RESOLUTION, scramble(seed, attempt if attempt < restarts else best))
        for cluster in range(len(starts)):
            for row in range(starts.shape[1]):
                starts[cluster, row] = partition.centroids[cluster, row]
        inertia = converge(window, partition, _RESOLUTION, np.inf)
        if inertia < lowest * _TIE:
            best, lowest = attempt, inertia
    return inertia
