"""Lloyd's algorithm on a small window of points, built to be run again after every new point."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiler import inlined, subroutine, vectorised

GROUP = 3  # features that one pass over the points handles; a candle has three
ID_BITS = 255  # the low bits of a squared distance, which carry the id of its centroid
FAR = 1e150  # where an empty cluster's centroid waits, so that no point is nearest to it
MAX_ROUNDS = 300
PATIENCE = 5.0  # a run is given up when this many more rounds like its last would not reach its goal


class Window(NamedTuple):
    """The points, and room to work on them.

    Each feature is one contiguous row, so that a pass over the points is a run of vector loads. Rows of
    zeros pad the features to a multiple of `GROUP`. A distance gives up its last 8 bits of 53 to the id
    of its centroid, so that one vector minimum tracks both.
    """

    points: Array  # (features, window)
    distance: Array  # (window,) squared, to the nearest centroid
    partial: Array  # (window,) the part of a distance that comes from features past the first group
    moved: Array  # (window + 1,) slots whose label is out of date


class Partition(NamedTuple):
    """One clustering of a window."""

    centroids: Array  # (k, features)
    sums: Array  # (k, features) of the members
    sizes: Array  # (k,)
    labels: Array  # (window,)


def new_window(n_features: int, length: int) -> Window:
    """An empty window for `length` points."""
    rows = -(-n_features // GROUP) * GROUP
    return Window(np.zeros((rows, length)), np.zeros(length), np.zeros(length), np.zeros(length + 1, np.int64))


def new_partition(n_clusters: int, window: Window) -> Partition:
    """A partition of `window` with every cluster empty."""
    rows, length = window.points.shape
    centroids = np.full((n_clusters, rows), FAR)
    return Partition(centroids, np.zeros_like(centroids), np.zeros(n_clusters, np.int64), np.zeros(length, np.int64))


@vectorised
def _measure_extra_features(points: Array, centroids: Array, cluster: int, partial: Array) -> None:
    for row in range(GROUP, len(points)):
        centre, keep = centroids[cluster, row], row > GROUP
        for slot in range(len(partial)):
            partial[slot] = (partial[slot] if keep else 0.0) + (points[row, slot] - centre) ** 2


@inlined
def _squared_distance(points: Array, partial: Array, slot: int, x: float, y: float, z: float) -> float:
    squared = (points[0, slot] - x) ** 2 + (points[1, slot] - y) ** 2 + (points[2, slot] - z) ** 2
    return squared + partial[slot] if len(points) > GROUP else squared


@vectorised
def offer_centroid(window: Window, centroids: Array, cluster: int) -> None:
    """Give `cluster` every point that is nearer to it than to the clusters with lower ids."""
    points, distance, partial, _ = window
    if len(points) > GROUP:
        _measure_extra_features(points, centroids, cluster, partial)
    x, y, z = centroids[cluster, 0], centroids[cluster, 1], centroids[cluster, 2]
    for slot in range(len(distance)):
        bits = np.float64(_squared_distance(points, partial, slot, x, y, z)).view(np.int64)
        squared = np.int64(bits & ~ID_BITS | cluster).view(np.float64)
        best = distance[slot] if cluster else np.inf
        # abs changes no value. It stops the compiler from choosing a masked store, at twice the cost.
        distance[slot] = abs(squared if squared < best else best)


@vectorised
def inertia_if_offered(window: Window, centroids: Array, cluster: int) -> float:
    """The inertia that `offer_centroid` would leave, without moving any point."""
    points, distance, partial, _ = window
    if len(points) > GROUP:
        _measure_extra_features(points, centroids, cluster, partial)
    x, y, z = centroids[cluster, 0], centroids[cluster, 1], centroids[cluster, 2]
    inertia = 0.0
    for slot in range(len(distance)):
        squared, best = _squared_distance(points, partial, slot, x, y, z), distance[slot]
        inertia += squared if squared < best else best
    return inertia


@inlined
def nearest(distance: Array, slot: int) -> int:
    """The id of the centroid that `distance[slot]` was measured to."""
    return np.float64(distance[slot]).view(np.int64) & ID_BITS  # pyright: ignore[reportReturnType]


@vectorised
def total(values: Array) -> float:
    """The sum of `values`."""
    result = 0.0
    for index in range(len(values)):
        result += values[index]
    return result


@subroutine
def _find_moved(labels: Array, distance: Array, moved: Array) -> int:
    """List in `moved` the slots whose nearest centroid is not their label, and return how many there are."""
    differences = count = 0
    for slot in range(len(labels)):
        differences |= labels[slot] ^ nearest(distance, slot)
    if differences:
        for slot in range(len(labels)):
            moved[np.uint64(count)] = slot
            count += labels[slot] != nearest(distance, slot)
    return count


@inlined
def tally(points: Array, partition: Partition, slot: int, sign: int) -> None:
    """Add the point in `slot` to its cluster's running sums, or with a `sign` of -1 take it out."""
    at = np.uint64(slot)  # unsigned indices need no test for wrapping round
    cluster = np.uint64(partition.labels[at])
    partition.sizes[cluster] += sign
    for first in range(len(points) // GROUP):
        for offset in range(GROUP):
            row = np.uint64(first * GROUP + offset)
            partition.sums[cluster, row] += sign * points[row, at]


@subroutine
def recount(points: Array, partition: Partition) -> None:
    """Make the running sums afresh from the labels."""
    for cluster in range(len(partition.sizes)):
        partition.sizes[cluster] = 0
        for row in range(len(points)):
            partition.sums[cluster, row] = 0.0
    for slot in range(len(partition.labels)):
        tally(points, partition, slot, 1)


@subroutine
def recentre(partition: Partition) -> None:
    """Move each centroid to the mean of its members."""
    for cluster in range(len(partition.sizes)):
        size = partition.sizes[cluster]
        for row in range(partition.sums.shape[1]):
            partition.centroids[cluster, row] = partition.sums[cluster, row] / size if size else FAR


@inlined
def place_centroid(points: Array, centroids: Array, cluster: int, slot: int) -> None:
    """Put a centroid on the point in `slot`."""
    for row in range(len(points)):
        centroids[cluster, row] = points[row, slot]


@subroutine
def _reseed_empty(window: Window, partition: Partition, resolution: float) -> bool:
    """Put one empty cluster on the worst-served point, unless every point already sits on a centroid."""
    for cluster in range(len(partition.sizes)):
        if partition.sizes[cluster] == 0:
            worst = 0
            for slot in range(len(window.distance)):
                if window.distance[slot] > window.distance[worst]:
                    worst = slot
            if window.distance[worst] <= resolution:
                return False
            place_centroid(window.points, partition.centroids, cluster, worst)
            return True
    return False


@subroutine
def converge(window: Window, partition: Partition, resolution: float, goal: float) -> float:
    """Run Lloyd's algorithm from the members' means until no point moves, and return the inertia.

    The run stops early, with an inertia above `goal`, once it is falling too slowly to get there.
    Squared distances up to `resolution` are rounding error.
    """
    inertia = np.inf
    recentre(partition)
    for _ in range(MAX_ROUNDS):
        for cluster in range(len(partition.sizes)):
            offer_centroid(window, partition.centroids, cluster)
        before, inertia = inertia, total(window.distance)
        if inertia - PATIENCE * max(before - inertia, 0.0) > goal:
            break
        count = _find_moved(partition.labels, window.distance, window.moved)
        for index in range(count):
            slot = window.moved[index]
            tally(window.points, partition, slot, -1)
            partition.labels[slot] = nearest(window.distance, slot)
            tally(window.points, partition, slot, 1)
        if count:
            recentre(partition)
        elif not _reseed_empty(window, partition, resolution):
            break
    return inertia
