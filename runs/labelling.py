"""Run the candle model over many symbols, setting aside those that are too short."""

from collections.abc import Mapping

import pandas as pd

from ..base.errors import KbarsError
from ..base.parallel import spread
from ..data.prices import OHLC, require_columns
from ..indicators.settings import CandleSettings
from ..strategies.forecasts import Forecasts


def forecast_symbols(
    prices: Mapping[str, pd.DataFrame], settings: CandleSettings, spare_bars: int = 0
) -> tuple[dict[str, Forecasts], list[str]]:
    """Forecasts for each symbol that fills a window, and a note for each that does not.

    At least one symbol must have `spare_bars` more than that.
    """
    usable = {}
    for symbol, bars in prices.items():
        require_columns(bars, [*OHLC, *settings.columns], symbol)
        usable[symbol] = int(bars[list(settings.columns)].notna().all(axis=1).sum()) if settings.columns else len(bars)
    kept, notes = long_enough(usable, settings.window, spare_bars)
    tasks = [(prices[symbol], symbol, settings) for symbol in kept]
    return dict(zip(kept, spread(lambda task: Forecasts.from_bars(*task), tasks, "Labelling candles"))), notes


def long_enough(counts: Mapping[str, int], window: int, spare_bars: int = 0) -> tuple[list[str], list[str]]:
    """The symbols whose count of bars fills a window, and a note for each other. One must have `spare_bars` more."""
    longest = max(counts, key=counts.__getitem__)
    if counts[longest] < window + spare_bars:
        raise KbarsError(
            f"{longest}: too few bars. There are {counts[longest]:,}, and a window of {window:,} needs "
            f"{window + spare_bars:,}. Give more history or a smaller window."
        )
    return [symbol for symbol, count in counts.items() if count >= window], [
        f"{symbol}: left out, since its {count:,} bars do not fill a window of {window:,}."
        for symbol, count in counts.items()
        if count < window
    ]
