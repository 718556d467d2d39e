"""Run the rolling pattern model over many symbols, setting aside those that are too short."""

from collections.abc import Mapping

import pandas as pd

from ..base.errors import KbarsError
from ..base.parallel import spread
from ..indicators.pattern_settings import PatternSettings
from ..strategies.forecasts import Forecasts
from ..strategies.patterns import pattern_forecasts


def long_enough(prices: Mapping[str, pd.DataFrame], window: int, spare_bars: int = 0) -> tuple[list[str], list[str]]:
    """The symbols that fill a window, and a note for each that does not. One must have `spare_bars` more."""
    longest = max(prices, key=lambda symbol: len(prices[symbol]))
    if (most := len(prices[longest])) < window + spare_bars:
        raise KbarsError(
            f"{longest}: too few bars. There are {most:,}, and a window of {window:,} needs {window + spare_bars:,}. "
            "Give more history or a smaller window."
        )
    return [symbol for symbol, bars in prices.items() if len(bars) >= window], [
        f"{symbol}: left out, since its {len(bars):,} bars do not fill a window of {window:,}."
        for symbol, bars in prices.items()
        if len(bars) < window
    ]


def forecast_patterns(
    prices: Mapping[str, pd.DataFrame], settings: PatternSettings, spare_bars: int = 0
) -> tuple[dict[str, Forecasts], list[str]]:
    """As `forecast_symbols`, for patterns."""
    kept, notes = long_enough(prices, settings.window, spare_bars)
    tasks = [(prices[symbol], symbol, settings) for symbol in kept]
    found = spread(lambda task: pattern_forecasts(*task), tasks, "Labelling patterns", holds_gil=True)
    return dict(zip(kept, found)), notes
