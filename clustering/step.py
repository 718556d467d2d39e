"""One step of the sliding k-means: take a point, drop the oldest, and cluster the window again."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiler import subroutine
from .challenger import adopt, scramble, seed_partition
from .lloyd import Partition, Window, converge, new_partition, new_window, recount, tally
from .settings import SlidingSettings

LARGEST_VALUE = 1e100  # squares must stay finite, and below the distance to an empty cluster
MARGIN = 0.003  # the fall in inertia for which a challenger is adopted
FIRST_FITS = 10  # challengers on the first full window

_PROGRESS = np.dtype([("seed", np.int64), ("seen", np.int64), ("peak", np.float64)])


class SlidingState(NamedTuple):
    """All that the sliding k-means knows. Point number `t` lives in slot `t % window`."""

    window: Window
    holder: Partition
    rival: Partition
    shared: Array  # (k + 1, k) scratch room for matching ids
    progress: Array  # one record: seed, points seen, and the largest squared point in the running sums


def new_state(settings: SlidingSettings, n_features: int) -> SlidingState:
    """The state before the first point."""
    k, window = settings.n_clusters, new_window(n_features, settings.window)
    progress = np.array([(settings.seed, 0, 0.0)], _PROGRESS)
    return SlidingState(
        window, new_partition(k, window), new_partition(k, window), np.zeros((k + 1, k), np.int64), progress
    )


def lasting_arrays(state: SlidingState) -> dict[str, Array]:
    """The arrays that carry over from one step to the next. The others are scratch room."""
    return {"points": state.window.points, "progress": state.progress, **state.holder._asdict()}


@subroutine
def challengers_due(step: int, n_clusters: int, length: int) -> int:
    """How many challengers to fit at this step: one every 5 steps at k = 5 and a window of 500.

    Local optima multiply with k and turn over with the window, so the rate follows both.
    """
    if n_clusters == 1:
        return 0
    per_window = min(max(3 * n_clusters * n_clusters, 100), 3 * length)
    due = (step + 1) * per_window // length - step * per_window // length
    return FIRST_FITS if step == length - 1 else due


@subroutine
def _squared_norm(points: Array, slot: int) -> float:
    squared = 0.0
    for row in range(len(points)):
        squared += points[row, slot] ** 2
    return squared


@subroutine
def _replace_oldest(state: SlidingState, point: Array, slot: int) -> None:
    """Put `point` in `slot`, as a member of the cluster whose centroid is nearest."""
    points, holder, progress = state.window.points, state.holder, state.progress[0]
    tally(points, holder, slot, -1)
    for row in range(len(point)):
        points[row, slot] = point[row]
    best = np.inf
    for cluster in range(len(holder.sizes)):
        squared = 0.0
        for row in range(len(point)):
            squared += (point[row] - holder.centroids[cluster, row]) ** 2
        if squared < best:
            best, holder.labels[slot] = squared, cluster
    tally(points, holder, slot, 1)
    progress.peak = max(progress.peak, _squared_norm(points, slot))


@subroutine
def _refresh(state: SlidingState) -> None:
    """Clear the rounding error that running sums gather."""
    recount(state.window.points, state.holder)
    progress = state.progress[0]
    progress.peak = 0.0
    for slot in range(len(state.holder.labels)):
        progress.peak = max(progress.peak, _squared_norm(state.window.points, slot))


@subroutine
def slide(state: SlidingState, point: Array) -> tuple[int, float, bool]:
    """Take one point. Return its label, the window's inertia, and whether a challenger was adopted.

    The label is -1 until the window is full.
    """
    window, holder, rival, shared, _ = state
    progress, length = state.progress[0], len(holder.labels)
    step, slot = progress.seen, progress.seen % length
    progress.seen += 1
    huge_one_leaves = _squared_norm(window.points, slot) >= progress.peak
    _replace_oldest(state, point, slot)
    if step < length - 1:
        return -1, np.nan, False
    if slot == length - 1 or huge_one_leaves:
        _refresh(state)

    resolution = 1e-26 * progress.peak + 1e-300
    inertia, adopted = converge(window, holder, resolution, np.inf), False
    for number in range(challengers_due(step, len(holder.sizes), length)):
        goal = inertia * (1 - MARGIN) - resolution * length
        if goal <= 0:
            break
        seed_partition(
            window,
            rival,
            resolution,
            scramble(scramble(scramble(progress.seed, progress.seed), step), number),
        )
        if converge(window, rival, resolution, goal) < goal:
            adopt(holder, rival, shared)
            recount(window.points, holder)
            inertia, adopted = converge(window, holder, resolution, np.inf), step >= length
    return int(holder.labels[slot]), inertia, adopted
