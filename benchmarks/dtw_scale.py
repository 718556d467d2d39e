"""DTW on one thread and on two, and a fit of a whole index: `python benchmarks/dtw_scale.py [PRICES]`.

Without a file, it takes the Tiingo set under KBARS_TEST_DATA, or else simulates as many bars.
"""

import os
import resource
import sys
import time
from pathlib import Path

import numpy as np
from timing import best_time, print_table

from kbars.clustering import SeriesKMeans, dtw_distances
from kbars.data import load_prices, simulate_prices
from kbars.indicators import pattern_windows


def fit(windows, jobs):
    return SeriesKMeans(50, random_state=0, n_jobs=jobs).fit(windows).cluster_centers_


def scaling(windows):
    small, medium = (windows[:: max(len(windows) // count, 1)][:count].copy() for count in (2400, 30_000))
    for name, work, repeats in (
        (f"Distances, {len(medium):,} x 50", lambda jobs: dtw_distances(medium, small[:50], jobs=jobs), 3),
        (f"Fit of {len(small):,} windows", lambda jobs: fit(small, jobs), 5),
        (f"Fit of {len(medium):,} windows", lambda jobs: fit(medium, jobs), 1),
    ):
        (one, first), (two, second) = (best_time(lambda work=work, jobs=jobs: work(jobs), repeats) for jobs in (1, 2))
        np.testing.assert_array_equal(first, second)
        yield name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x"


def whole(windows, symbols):
    fit(windows[:100], 1)
    start, processor = time.perf_counter(), time.process_time()
    fit(windows, None)
    seconds, processor = time.perf_counter() - start, time.process_time() - processor
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    yield symbols, f"{len(windows):,}", f"{seconds:.1f}", f"{processor:.1f}", f"{peak / 1e9:.2f}"


if __name__ == "__main__":
    tiingo = Path(os.environ.get("KBARS_TEST_DATA", "missing"), "prices", "sp500_2000_2022_tiingo.parquet")
    source = sys.argv[1] if len(sys.argv) > 1 else tiingo if tiingo.exists() else None
    prices = load_prices(source) if source else simulate_prices(5100, 498)
    windows = np.concatenate([pattern_windows(bars) for bars in prices.values()])
    header = ["Symbols", "Windows", "Seconds, all cores", "Processor seconds", "Peak memory with loading, GB"]
    print_table(
        f"One fit at k = 50, {Path(source).name if source else 'simulated'}", header, whole(windows, len(prices))
    )
    print_table("Threads", ["Work", "One thread, seconds", "Two", "Ratio"], scaling(windows))
