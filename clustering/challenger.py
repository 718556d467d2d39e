"""Fresh clusterings that keep a warm-started k-means out of poor local optima."""

import numpy as np

from ..base.arrays import Array
from ..base.compiler import subroutine
from .lloyd import (
    Partition,
    Window,
    inertia_if_offered,
    nearest,
    offer_centroid,
    place_centroid,
    recount,
    total,
)

TRIALS = 4  # candidates for each seed, of which the best is kept
_BLOCK = 32


@subroutine
def scramble(key: int, number: int) -> int:
    """63 random bits that depend on the arguments alone (SplitMix64), so there is no generator to save."""
    bits = np.uint64(key) + (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1)))


@subroutine
def _slot_at(distance: Array, level: float) -> int:
    """The slot at which the running total of `distance` passes `level`."""
    slot, last = 0, len(distance) - 1
    while slot + _BLOCK <= last:
        block = total(distance[slot : slot + _BLOCK])
        if block > level:
            break
        level, slot = level - block, slot + _BLOCK
    while slot < last and distance[slot] <= level:
        level, slot = level - distance[slot], slot + 1
    return slot


@subroutine
def seed_partition(window: Window, rival: Partition, resolution: float, key: int) -> None:
    """Label the window by greedy k-means++, with as many clusters as it has distinct points, up to k."""
    length = len(rival.labels)
    best = key % length
    for cluster in range(len(rival.sizes)):
        if cluster:
            inertia, lowest = total(window.distance), np.inf
            if inertia <= resolution * length:
                break
            for trial in range(TRIALS):
                slot = _slot_at(window.distance, inertia * scramble(key, cluster * TRIALS + trial) / 2.0**63)
                place_centroid(window.points, rival.centroids, cluster, slot)
                tried = inertia_if_offered(window, rival.centroids, cluster)
                # Two far points that only serve each other tie exactly; rounding must not choose.
                if tried < lowest - 1e-9 * inertia:
                    best, lowest = slot, tried
        place_centroid(window.points, rival.centroids, cluster, best)
        offer_centroid(window, rival.centroids, cluster)
    for slot in range(length):
        rival.labels[slot] = nearest(window.distance, slot)
    recount(window.points, rival)


@subroutine
def adopt(holder: Partition, rival: Partition, shared: Array) -> None:
    """Give `holder` the rival's labels. The pairs of clusters with most members in common keep their ids.

    `shared` is scratch room of shape (k + 1, k); its last row receives the id for each rival cluster.
    """
    k = len(holder.sizes)
    for new in range(k):
        for old in range(k):
            shared[new, old] = 0
    for slot in range(len(holder.labels)):
        shared[rival.labels[slot], holder.labels[slot]] += 1
    for _ in range(k):
        best_new = best_old = 0
        for new in range(k):
            for old in range(k):
                if shared[new, old] > shared[best_new, best_old]:
                    best_new, best_old = new, old
        for other in range(k):
            shared[best_new, other] = shared[other, best_old] = -1
        shared[k, best_new] = best_old
    for slot in range(len(holder.labels)):
        holder.labels[slot] = shared[k, rival.labels[slot]]
