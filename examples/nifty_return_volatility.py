"""Cluster the NIFTY 50 by two years' mean and deviation of returns, and see how far the centroids moved.

Usage: python examples/nifty_return_volatility.py [PRICES]

PRICES is a file or folder of NIFTY 50 prices, or index:nifty50 to download them. Without it, 20 US stocks stand in.
"""

import sys

import pandas as pd

from kbars.data import load_prices
from kbars.portfolio import sample_universe
from kbars.reports import write_report
from kbars.runs import cluster_study

prices = load_prices(sys.argv[1:] or "sample:stocks")
last = max(bars.index[-1] for bars in prices.values())
study = cluster_study(prices, start=last - pd.DateOffset(years=2), scaling="none", outlier_sigmas=None)
clusters = study.clusters

print(study)
print(pd.concat({"before": clusters.starts, "after": clusters.centroids}, axis=1).round(3))
print(sample_universe(clusters, 10).round(3))
print(write_report(study, "results/nifty_return_volatility"))
