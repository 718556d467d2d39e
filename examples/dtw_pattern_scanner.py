"""Cluster 50-bar chart patterns across instruments, test them out of sample, and scan for them.

    python examples/dtw_pattern_scanner.py [PRICES]

This follows @DrDanobi's thread on time-series clustering: Euclidean k-means at the elbow, then 50 clusters,
then DTW. It goes on to ask what the thread leaves open: does any of the patterns pay?
"""

import sys

import numpy as np

from kbars.clustering import SeriesKMeans, choose_k
from kbars.data import load_prices
from kbars.indicators import pattern_windows
from kbars.reports import write_report
from kbars.runs import pattern_study, scan

prices = load_prices(sys.argv[1:] or ["sample:nasdaq", "sample:sp500"])
windows = np.concatenate([pattern_windows(bars) for bars in prices.values()])
print(f"{len(windows):,} windows of {windows.shape[1]} bars: close, range and body")

elbow = choose_k(windows.reshape(len(windows), -1), restarts=1).k
for k, metric in ((elbow, "euclidean"), (50, "euclidean"), (50, "dtw")):
    model = SeriesKMeans(k, metric, random_state=0).fit(windows)
    commonest = np.bincount(model.labels_).max() / len(windows)
    print(f"{metric:>9}, k = {k:2}: mean squared distance {model.inertia_:5.1f}, commonest pattern {commonest:.0%}")

study = pattern_study(prices)
print(f"\n{study}\n\n{scan(prices, study.model)}\n\n{scan(prices, like=next(iter(prices)), top=5)}")
print(f"\nReport: {write_report(study, 'results/dtw_pattern_scanner')}")
