"""`label_bars` against scikit-learn, refitted on every bar from the centroids of the bar before."""

import numpy as np
from sklearn.cluster import KMeans
from timing import best_time, print_table

from kbars.data import load_prices
from kbars.indicators import CandleSettings, label_bars
from kbars.indicators.points import describe_candles
from kbars.indicators.rows import bar_rows

CASES = [(5, 500), (3, 250), (5, 100), (5, 2000), (7, 380), (10, 100), (10, 500), (10, 2000)]
PEER_BARS = 600  # the peer's time per bar does not depend on how many it is given
SAMPLES = [load_prices(f"sample:{name}")[name.upper()] for name in ("nasdaq", "sp500")]


def warm_started(points, k, window):
    centroids = KMeans(k, n_init=1, random_state=0).fit(points[:window]).cluster_centers_
    for end in range(window + 1, window + PEER_BARS):
        centroids = KMeans(k, init=centroids, n_init=1).fit(points[end - window : end]).cluster_centers_


def measure(k, window):
    ours, theirs, excess = [], [], []
    for bars in SAMPLES:
        points = describe_candles(bar_rows(bars, CandleSettings()), CandleSettings()).points
        seconds, labels = best_time(lambda bars=bars: label_bars(bars, k, window))
        ours.append(seconds / (len(bars) - window + 1))
        theirs.append(best_time(lambda points=points: warm_started(points, k, window), 2)[0] / PEER_BARS)
        for end in np.linspace(window, len(bars), 150).astype(int):
            best = KMeans(k, n_init=10, random_state=0).fit(points[end - window : end]).inertia_
            excess.append(labels["inertia"].iloc[end - 1] / best - 1)
    ours, theirs = np.mean(ours), np.mean(theirs)
    return (
        k,
        window,
        f"{ours * 1e6:.1f}",
        f"{theirs * 1e6:.0f}",
        f"{theirs / ours:.0f}x",
        f"{np.percentile(excess, 95):.1%}",
    )


if __name__ == "__main__":
    header = ["k", "Window", "kbars, µs a bar", "scikit-learn", "Ratio", "Inertia over best of ten, p95"]
    print_table("Labelling", header, (measure(*case) for case in CASES))
