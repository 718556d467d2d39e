"""Run the rolling pattern model over many symbols, setting aside those that are too short."""

from collections.abc import Mapping

import pandas as pd

from ..base.parallel import spread
from ..indicators.pattern_settings import PatternSettings
from ..strategies.forecasts import Forecasts
from ..strategies.patterns import pattern_forecasts
from .labelling import long_enough


def forecast_patterns(
    prices: Mapping[str, pd.DataFrame], settings: PatternSettings, spare_bars: int = 0
) -> tuple[dict[str, Forecasts], list[str]]:
    """As `forecast_symbols`, for patterns."""
    kept, notes = long_enough({symbol: len(bars) for symbol, bars in prices.items()}, settings.window, spare_bars)
    tasks = [(prices[symbol], symbol, settings) for symbol in kept]
    found = spread(lambda task: pattern_forecasts(*task), tasks, "Labelling patterns", holds_gil=True)
    return dict(zip(kept, found)), notes
