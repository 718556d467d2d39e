"""The three-sigma rule: across the rows of a table, and along one series."""

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import require_number, require_whole

ROLLING_WINDOW = 21
SIGMAS = 3.0


def z_scores(points: Array) -> Array:
    """How many deviations each value of (points, features) lies from its column's mean; 0 in a constant column."""
    spread = points.std(axis=0)
    return (points - points.mean(axis=0)) / np.where(spread > 1e-12 * np.abs(points).max(axis=0), spread, np.inf)


def clip_outliers(points: Array, sigmas: float = SIGMAS) -> Array:
    """Pull each value of (points, features) in to `sigmas` deviations from its column's mean."""
    mean, reach = points.mean(axis=0), sigmas * points.std(axis=0)
    return points.clip(mean - reach, mean + reach)


def rolling_outliers(returns: pd.Series, window: int = ROLLING_WINDOW, sigmas: float = SIGMAS) -> pd.DataFrame:
    """Mark the returns that lie over `sigmas` deviations from the mean of the last `window`, their own included.

    The columns are `return`, `mean`, `deviation` and `outlier`. A large return widens the band for a whole
    window, so a second one soon after it may pass unmarked.
    """
    require_whole("window", window, 2, 1_000_000)
    require_number("sigmas", sigmas, 0.1, 100)
    rolling = returns.rolling(window)
    frame = pd.DataFrame({"return": returns, "mean": rolling.mean(), "deviation": rolling.std()})
    gap = (frame["return"] - frame["mean"]).abs()
    return frame.assign(outlier=(gap > sigmas * frame["deviation"]) & (gap > 1e-12))
