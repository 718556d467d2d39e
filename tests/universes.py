"""Made-up universes whose groups are known."""

import numpy as np
import pandas as pd

from kbars.data import Prices


def industries(sizes=(8, 8, 8), n_bars=700, within=0.7, seed=0, volatility=0.015):
    """Closes of groups A, B, ... whose members have this correlation, and none with other groups."""
    random, dates, bars = np.random.default_rng(seed), pd.bdate_range("2010-01-04", periods=n_bars, name="date"), {}
    for letter, size in zip("ABCDEFGHIJ", sizes):
        common = random.standard_normal(n_bars)
        for number in range(size):
            returns = volatility * (within**0.5 * common + (1 - within) ** 0.5 * random.standard_normal(n_bars))
            bars[f"{letter}{number:02}"] = pd.DataFrame({"close": 100 * np.cumprod(1 + returns)}, dates)
    return Prices(bars)


def ragged(prices):
    """The first four symbols get a late listing, a delisting, a long halt and three holidays."""
    frames = dict(prices)
    late, ended, halted, holes = list(frames)[:4]
    frames[late], frames[ended] = frames[late].iloc[200:], frames[ended].iloc[:300]
    frames[halted] = frames[halted].drop(frames[halted].index[270:295])
    frames[holes] = frames[holes].drop(frames[holes].index[[130, 195, 196]])
    return Prices(frames)


def snapshots(symbols, dates, seed=0):
    """Fundamentals for each symbol on each date."""
    random = np.random.default_rng(seed)
    table = pd.MultiIndex.from_product([list(symbols), pd.to_datetime(dates)], names=["symbol", "date"]).to_frame(False)
    return table.assign(pe=random.uniform(5, 60, len(table)), dividend_yield=random.uniform(0, 0.05, len(table)))
