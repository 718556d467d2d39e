"""k-means under DTW: k-means++ seeds, then rounds of assignment and barycentre averaging.

DTW breaks the triangle inequality, so no bound can skip a centroid safely. Instead most rounds measure each
series only against the centroids that were nearly its best, and a few measure all. So do the final labels.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.progress import track
from .batches import Threads, cut_batches, measure_all, measure_pairs, pair_cells, select, threads
from .dtw import centre_of, distances_between, round_series, unit_of
from .warping import Series, align, new_room

MAX_STEPS = 2000  # of a series; tracing paths then takes 0.5 GB on each thread
MAX_ROUNDS = 50
TOLERANCE = 5e-4
_SAMPLE = 400  # series for each cluster, on which a large set is fitted first
_SEED_TRIALS = 4
_JUDGES = 256  # series that choose among the trial seeds
_MARGIN = 1.2  # times a series' least squared distance, within which a centroid is measured again
_FULL_ROUNDS = (1, 4, 12, 25)
_OVERSHOOT = 1.8  # of each averaging step. Below 2 the cost cannot rise, and it shakes paths out of poor ruts
_BLUR = 1e-4  # of the data's range: distances below it are too coarse in float32 to cluster by
_CHUNK = 20_000  # series whose distances are held at a time


@dataclass(frozen=True)
class SeriesFit:
    """`centroids` of shape (k, steps, channels), each series' label and distance, and the rounds taken."""

    centroids: Array
    labels: Array
    distances: Array
    rounds: int

    @property
    def inertia(self) -> float:
        """The mean squared distance to the nearest centroid."""
        return float(np.mean(self.distances**2))


def fit_barycentres(
    series: Series,
    n_clusters: int,
    band: int,
    random: np.random.Generator,
    jobs: int | None = None,
    max_rounds: int = MAX_ROUNDS,
    tolerance: float = TOLERANCE,
    progress: str | None = None,
    precision: type = np.float32,
) -> SeriesFit:
    """One run. With fewer distinct shapes than clusters, the last centroids repeat the first and stay empty.

    It is done again in float64 if the clusters prove too tight for float32, as raw prices at far-apart levels can be.
    """
    count, unit = len(series.values), unit_of(series.values)
    centre = centre_of(series, unit)
    scaled = round_series(series, centre, unit, precision).centred
    blur = _BLUR * unit_of(scaled.values) * unit
    large = count > 2 * _SAMPLE * n_clusters
    sample = select(scaled, np.sort(random.permutation(count)[: _SAMPLE * n_clusters])) if large else scaled

    def rounds(stage: str) -> Iterable[int]:
        return track(range(max_rounds), progress + stage) if progress else range(max_rounds)

    with threads(jobs) as team:
        centroids, squared = _seed(sample, n_clusters, band, random, team)
        taken = _refine(sample, centroids, squared, band, team, rounds(", a sample" * large), tolerance, _FULL_ROUNDS)
        if large:
            squared = measure_all(scaled, as_series(centroids), band, team)
            taken += _refine(scaled, centroids, squared, band, team, rounds(""), tolerance, ())
    del scaled, sample, squared
    centroids = (centroids + centre) * unit
    labels, distances = nearest_centroids(series, centroids, band, jobs)
    if precision is np.float32 and 0 < distances.max() < blur:
        return fit_barycentres(series, n_clusters, band, random, jobs, max_rounds, tolerance, progress, np.float64)
    for _ in range(len(centroids)):  # the last averaging may have emptied a cluster
        if len(np.unique(labels)) == len(centroids):
            break
        _repair(series, centroids, labels, distances)
        labels, distances = nearest_centroids(series, centroids, band, jobs)
    spare = np.repeat(centroids[:1], n_clusters - len(centroids), axis=0)
    return SeriesFit(np.concatenate([centroids, spare]), labels, distances, taken)


def nearest_centroids(series: Series, centroids: Array, band: int, jobs: int | None = None) -> tuple[Array, Array]:
    """Each series' nearest centroid, and its distance to it."""
    labels, distances = np.empty(len(series.values), np.int64), np.empty(len(series.values))
    for start in range(0, len(labels), _CHUNK):
        part = slice(start, start + _CHUNK)
        table = distances_between(select(series, part), as_series(centroids), band, jobs)
        labels[part], distances[part] = table.argmin(axis=1), table.min(axis=1)
    return labels, distances


def as_series(centroids: Array) -> Series:
    """Series that all have the full length."""
    return Series(centroids, np.full(len(centroids), centroids.shape[1]))


def _stretched(series: Series, members: Array) -> Array:
    """Members at the full length, by repeating steps, which costs nothing under DTW."""
    steps = series.values.shape[1]
    return series.values[members[:, None], np.arange(steps) * series.lengths[members, None] // steps]


def _seed(series: Series, wanted: int, band: int, random: np.random.Generator, team: Threads) -> tuple[Array, Array]:
    """Greedy k-means++: the seeds, and squared distances to them. It stops early when every series has a twin."""
    count = len(series.values)
    judges = np.sort(random.permutation(count)[:_JUDGES])
    panel, least = select(series, judges), np.full(count, np.inf)
    seeds, squared = [], np.empty((count, wanted), series.values.dtype)
    trials = _stretched(series, random.integers(count, size=1))
    while True:
        judged = measure_all(panel, as_series(trials), band, team)
        best = np.minimum(judged, least[judges, None]).sum(axis=0).argmin()
        if count > _JUDGES:
            found = measure_all(series, as_series(trials[best, None]), band, team)[:, 0]
        else:  # every series is a judge
            found = judged[:, best]
        squared[:, len(seeds)], least = found, np.minimum(least, found)
        seeds.append(trials[best])
        if len(seeds) == wanted or not least.any():
            return np.array(seeds), squared[:, : len(seeds)]
        odds = least.cumsum()
        trials = _stretched(series, odds.searchsorted(random.random(_SEED_TRIALS) * odds[-1], "right"))


def _refine(
    series: Series,
    centroids: Array,
    squared: Array,
    band: int,
    team: Threads,
    rounds: Iterable[int],
    tolerance: float,
    full_rounds: tuple[int, ...],
) -> int:
    """Improve `centroids` in place, given the `squared` distances to them, and return the rounds taken."""
    queries, everyone = as_series(centroids), np.arange(len(squared))
    labels, done = squared.argmin(axis=1), 0
    least = squared[everyone, labels]
    for done in (number + 1 for number in rounds):
        before = least.sum(dtype=float)
        _repair(series, centroids, labels, least)
        means = _average(series, queries, labels, band, team)
        centroids += (means - centroids) * np.float32(_OVERSHOOT if done > 1 else 1)
        if done in full_rounds:
            squared = measure_all(series, queries, band, team)
            labels = squared.argmin(axis=1)
        else:
            close = squared <= least[:, None] * np.float32(_MARGIN)
            close[everyone, labels] = True
            asked, members = np.nonzero(close.T)
            squared[members, asked] = measure_pairs(series, queries, members, asked, band, team)
            labels = np.where(close, squared, np.inf).argmin(axis=1)
        least = squared[everyone, labels]
        if least.sum(dtype=float) >= before * (1 - tolerance) and len(np.unique(labels)) == len(centroids):
            break
    centroids[...] = _average(series, queries, labels, band, team)
    return done


def _repair(series: Series, centroids: Array, labels: Array, least: Array) -> None:
    """Move each empty cluster onto the series that is worst served, among those that are not alone."""
    sizes = np.bincount(labels, minlength=len(centroids))
    for empty in np.flatnonzero(sizes == 0):
        worst = np.where(sizes[labels] > 1, least, -1).argmax()
        sizes[labels[worst]] -= 1
        centroids[empty], labels[worst], least[worst] = _stretched(series, np.array([worst]))[0], empty, 0


def _average(series: Series, queries: Series, labels: Array, band: int, team: Threads) -> Array:
    """One step of barycentre averaging: each centroid step becomes the mean of the points that warp to it.

    Each batch has sums of its own, added in a fixed order, so the number of threads changes no bit.
    """
    members = labels.astype(np.int16).argsort(kind="stable")
    batches, order = cut_batches(series, members, labels[members], band)
    members, (_, steps, channels) = members[order], queries.values.shape
    sums = np.zeros((len(batches), steps, channels + 1))
    team.share(
        lambda part: align(series, members, queries, batches[part], band, new_room(series, queries, True), sums[part]),
        len(batches),
        3 * len(members) * pair_cells(series, queries),
    )
    clusters, starts = np.unique(batches[:, 2], return_index=True)
    totals, means = np.add.reduceat(sums, starts), queries.values.copy()
    means[clusters] = totals[..., :-1] / totals[..., -1:]
    return means
