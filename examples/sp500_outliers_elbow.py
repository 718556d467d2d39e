"""Choose k by the elbow, and find outliers by three sigma: across the S&P 500, and along Apple's returns.

Usage: python examples/sp500_outliers_elbow.py [PRICES]

PRICES is a file or folder with 2019 and 2020, or index:sp500 to download it. Without it, 20 US stocks stand in.
"""

import sys

from kbars.data import load_prices
from kbars.portfolio import asset_features, cluster_assets
from kbars.reports import write_report
from kbars.runs import cluster_study

prices = load_prices(sys.argv[1:] or "sample:stocks", "2019-01-01", "2020-04-14")

# The elbow is read with every stock in, and the outliers are taken out afterwards.
k = cluster_assets(asset_features(prices, min_history_years=0), scaling="none", outlier_sigmas=None).n_clusters
symbol = "AAPL" if "AAPL" in prices else None
study = cluster_study(prices, n_clusters=k, scaling="none", min_history_years=0, symbol=symbol)

print(f"The elbow is at k = {k}.")
print(study)
print(study.symbol, study.return_outliers.tail(2), sep="\n")
print(write_report(study, "results/sp500_outliers_elbow"))
