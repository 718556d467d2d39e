"""A whole DTW k-means fit against tslearn and aeon's KASBA: one thread each, their default settings, no band."""

import time
import warnings

import numba
import numpy as np
from threadpoolctl import threadpool_limits
from timing import print_table

from kbars.clustering import SeriesKMeans, dtw_distances
from kbars.data import load_prices
from kbars.indicators import pattern_windows

warnings.filterwarnings("ignore", "h5py not installed")

K, WINDOWS, SEEDS = 50, 2400, range(5)


def with_kbars(windows, k, seed=0):
    return SeriesKMeans(k, random_state=seed, n_jobs=1).fit(windows).cluster_centers_


def with_tslearn(windows, k):
    from tslearn.clustering import TimeSeriesKMeans

    return TimeSeriesKMeans(k, metric="dtw", random_state=0).fit(windows).cluster_centers_


def with_kasba(windows, k):
    from aeon.clustering import KASBA

    model = KASBA(k, distance="dtw", distance_params={}, random_state=0)
    return model.fit(np.ascontiguousarray(windows.transpose(0, 2, 1))).cluster_centers_.transpose(0, 2, 1)


def timed(fit, windows, *more):
    """Seconds, and the mean squared distance to the centroids, measured one way for all."""
    fit(windows[:40], 2)  # compiles
    with threadpool_limits(1):
        start = time.perf_counter()
        centroids = fit(windows, K, *more)
        seconds = time.perf_counter() - start
    return seconds, np.mean(dtw_distances(windows, centroids).min(axis=1) ** 2)


def rows():
    prices = load_prices(["sample:nasdaq", "sample:sp500"])
    windows = np.concatenate([pattern_windows(bars, step=4) for bars in prices.values()])[:WINDOWS].astype(float)
    ours, inertia = np.mean([timed(with_kbars, windows, seed) for seed in SEEDS], axis=0)
    yield f"kbars, mean of {len(SEEDS)} seeds", f"{ours:.2f}", "", f"{inertia:.2f}", ""
    least = np.inf
    for name, fit in (("aeon KASBA", with_kasba), ("tslearn", with_tslearn)):
        seconds, theirs = timed(fit, windows)
        yield name, f"{seconds:.1f}", f"{seconds / ours:.0f}x", f"{theirs:.2f}", f"{inertia / theirs - 1:+.1%}"
        least = min(least, theirs)
    assert inertia <= 1.01 * least, "The fit is over 1% worse than a peer's."


if __name__ == "__main__":
    numba.set_num_threads(1)
    header = ["Library", "Seconds", "kbars is faster by", "Mean squared distance", "kbars against it"]
    print_table(f"DTW k-means of {WINDOWS:,} windows of 50 x 3, k = {K}", header, rows())
