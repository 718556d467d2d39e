"""What the follow-on strategy earns at its defaults, symbol by symbol: `earnings.py PRICES [EVERY]`."""

import sys

import pandas as pd
from timing import print_table

from kbars.data import load_prices
from kbars.runs import backtest


def measure(prices, symbols, rule):
    results = [backtest(prices[symbol], rule=rule, placebos=199) for symbol in symbols]
    sharpes = pd.DataFrame([result.metrics["sharpe"] for result in results]).median()
    yes = [sum(result.verdicts[question].answer == "Yes" for result in results) for question in (0, 1)]
    return rule, len(symbols), *(f"{value:.2f}" for value in sharpes), *yes


if __name__ == "__main__":
    prices = load_prices(sys.argv[1])
    symbols = [symbol for symbol in sorted(prices) if len(prices[symbol]) >= 1500][:: int([*sys.argv, 1][2])]
    header = ["Rule", "Symbols", "Median Sharpe", "Buy and hold", "No clusters", "Beat buy and hold", "Clusters helped"]
    print_table(
        "Earnings", header, (measure(prices, symbols, rule) for rule in ("long-flat", "long-short", "vol-target"))
    )
