"""Made-up bars whose truth is known, for testing a method before trusting it."""

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import require_number, require_whole
from ..base.limits import MAX_SEED
from .prices import Prices
from .timing import periods_per_year

_GAP_SHARE = 0.15  # of a bar's variance, between the last close and the open


def simulate_prices(
    n_bars: int = 2000,
    n_symbols: int = 1,
    *,
    seed: int = 0,
    edge: float = 0.0,
    drift: float = 0.07,
    drift_swing: float = 0.0,
    volatility: float = 0.2,
    correlation: float = 0.3,
    start: str = "2000-01-03",
    frequency: str = "B",
) -> Prices:
    """Simulate bars with clustered volatility. The symbols are SIM, or SIM1, SIM2 and so on.

    Parameters
    ----------
    edge : float
        The lag-one autocorrelation of the candles' bodies. At 0 no candle says anything about the
        direction of the next; -0.3 plants a strong reversal.
    drift, volatility : float
        Of log returns, per year.
    drift_swing : float
        The deviation of slow swings in the yearly drift, which last about 200 bars.
    correlation : float
        Between the returns of any two symbols.
    frequency : str
        A pandas frequency: "B" for weekdays, "D", "W-FRI", "h", "min".
    """
    require_whole("n_bars", n_bars, 1, 50_000_000)
    require_whole("n_symbols", n_symbols, 1, 50_000_000 // n_bars)
    require_whole("seed", seed, 0, MAX_SEED)
    require_number("edge", edge, -0.99, 0.99)
    require_number("correlation", correlation, 0, 1)
    require_number("volatility", volatility, 0, 10)
    index = pd.date_range(start, periods=n_bars, freq=frequency, name="date", unit="us")
    periods, random = periods_per_year(index), np.random.default_rng(seed)

    def shocks() -> Array:
        common, own = random.standard_normal((n_bars, 1)), random.standard_normal((n_bars, n_symbols))
        return np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own

    scale = volatility / np.sqrt(periods) * np.exp(0.4 * _persistent(shocks(), 0.98) - 0.4**2)
    trend = (drift + drift_swing * _persistent(shocks(), 0.995)) / periods
    gap = scale * np.sqrt(_GAP_SHARE) * shocks()
    scale = scale * np.sqrt(1 - _GAP_SHARE)
    body = trend + scale * _persistent(shocks(), edge)
    # The extremes of a Brownian bridge from the open to the close.
    above, below = np.sqrt(body**2 + 2 * scale**2 * random.standard_exponential((2, n_bars, n_symbols)))
    opens = 100 * np.exp(np.cumsum(gap + body, axis=0) - body)
    columns = {
        "open": opens,
        "high": opens * np.exp((body + above) / 2),
        "low": opens * np.exp((body - below) / 2),
        "close": opens * np.exp(body),
        "volume": np.round(random.lognormal(13, 0.3, opens.shape)),
    }
    bars = {}
    for number in range(n_symbols):
        symbol = f"SIM{number + 1}" if n_symbols > 1 else "SIM"
        bars[symbol] = pd.DataFrame({name: values[:, number] for name, values in columns.items()}, index)
        bars[symbol].attrs["symbol"] = symbol
    return Prices(bars)


def _persistent(shocks: Array, memory: float) -> Array:
    """A stationary AR(1) series of unit variance for each column of unit shocks."""
    from scipy.signal import lfilter

    steps = np.vstack([shocks[:1], np.sqrt(1 - memory**2) * shocks[1:]])
    return np.asarray(lfilter([1.0], [1.0, -memory], steps, axis=0))
