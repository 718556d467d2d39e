"""Bars in which one shape is known to be followed by a rise."""

import numpy as np
from harness import OHLC

from kbars.data import simulate_prices

LENGTH, RISE, RISE_BARS = 20, 0.05, 5
SHAPE = np.interp(np.arange(LENGTH), [0, 5, 10, 15, 19], [0, -0.12, 0, -0.12, 0])  # a double bottom


def planted(n_bars=2500, n_symbols=1, seed=0, rise=RISE):
    """The bars by symbol, and the rows at which each symbol's shapes end. The rise starts a bar later."""
    random, frames, ends = np.random.default_rng(seed), {}, {}
    for symbol, bars in simulate_prices(n_bars, n_symbols, seed=seed, volatility=0.1, drift=0).items():
        rows = np.cumsum(random.integers(45, 90, n_bars))
        ends[symbol], moves = rows[rows < n_bars - 10], np.zeros(n_bars)
        for end in ends[symbol]:
            moves[end - LENGTH + 2 : end + 1] = np.diff(SHAPE)
            moves[end + 2 : end + 2 + RISE_BARS] = rise / RISE_BARS
        frames[symbol] = bars[OHLC].mul(np.exp(moves.cumsum()), axis=0)
    return frames, ends
