"""Noise that looks like a market: the same bars with their direction drawn by a coin."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import require_whole
from ..base.limits import MAX_SEED
from .prices import OHLC, Prices


def flip_signs(prices: Mapping[str, pd.DataFrame], seed: int = 0) -> Prices:
    """Mirror each bar about the drift, or leave it, at the toss of one coin for each date.

    A mirrored bar has its gap and body reversed and its wicks swapped. Volatility clustering, the
    correlation between symbols, the first and last close and all other columns are kept; whatever
    foretold direction is gone. A gap or body of nothing stays so: stale opens remain stale.

    Parameters
    ----------
    prices : mapping from symbol to bars
        As `load_prices` returns them, with all four prices or the close alone.
    """
    require_whole("seed", seed, 0, MAX_SEED)
    dates = np.unique(np.concatenate([bars.index.to_numpy() for bars in prices.values()]))
    coins = np.random.default_rng(seed).choice([-1.0, 1.0], len(dates))
    return Prices(
        {symbol: _flip_bars(bars, coins[dates.searchsorted(bars.index.to_numpy())]) for symbol, bars in prices.items()}
    )


def _flip_bars(bars: pd.DataFrame, signs: Array) -> pd.DataFrame:
    """The first bar is the anchor, and stays as it is."""
    close = bars["close"].to_numpy(float)
    open_, high, low = (bars[name].to_numpy(float) if name in bars else close for name in OHLC[:3])
    signs = np.r_[1.0, signs[1:]]
    gaps = np.r_[0.0, _flip_moves(np.log(open_[1:] / close[:-1]), signs[1:])]
    bodies = np.r_[np.log(close[0] / open_[0]), _flip_moves(np.log(close[1:] / open_[1:]), signs[1:])]
    upper, lower = high / np.maximum(open_, close), np.minimum(open_, close) / low

    path = open_[0] * np.exp(np.column_stack([gaps, bodies]).cumsum())
    open_, close = path[::2], path[1::2]
    flipped = {
        "open": open_,
        "high": np.maximum(open_, close) * np.where(signs > 0, upper, lower),
        "low": np.minimum(open_, close) / np.where(signs > 0, lower, upper),
        "close": close,
    }
    return bars.assign(**{name: values for name, values in flipped.items() if name in bars})


def _flip_moves(moves: Array, signs: Array) -> Array:
    """Log moves mirrored about their mean where the sign is negative, with the same sum as before."""
    moved = np.abs(moves) > 1e-12
    if not moved.any():
        return moves
    drift = moves[moved].mean()
    flipped = signs * (moves - drift)
    return np.where(moved, flipped - flipped[moved].mean() + drift, moves)
