"""Cluster the S&P 500 by return and volatility, by P/E and dividends, and in three dimensions.

Usage: python examples/sp500_fundamentals.py [PRICES FUNDAMENTALS]

PRICES should cover 2020 to 2022. Without the files, 20 US stocks stand in, with made-up fundamentals.
"""

import sys

import numpy as np
import pandas as pd

from kbars.data import load_prices
from kbars.reports import write_report
from kbars.runs import cluster_study

prices = load_prices(sys.argv[1:2] or "sample:stocks", "2020-01-02", "2022-12-02")
fundamentals = sys.argv[2:]
if not fundamentals:
    print("The P/E ratios and dividend yields below are made up.")
    pe = np.random.default_rng(0).lognormal(3, 0.6, len(prices))
    fundamentals = pd.DataFrame({"symbol": list(prices), "date": "2022-12-02", "pe": pe, "dividend_yield": 0.4 / pe})

removed = [symbol for symbol in ("MRNA", "ENPH", "TSLA", "CEG") if symbol in prices]
valued = {"fundamentals": fundamentals, "bounds": {"pe": (None, 200)}, "scaling": "max-abs", "outlier_sigmas": None}
studies = {
    "return_volatility": cluster_study(prices, n_clusters=4, scaling="none", outlier_sigmas=None, exclude=removed),
    "value_growth": cluster_study(prices, features="pe,dividend_yield", n_clusters=3, **valued),
    "three_dimensions": cluster_study(prices, features="return,volatility,pe", **valued),
}
for name, study in studies.items():
    print(study.clusters, write_report(study, f"results/sp500_fundamentals/{name}"), sep="\n", end="\n\n")
