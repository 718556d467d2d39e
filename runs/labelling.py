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
    longest = max(usable, key=usable.__getitem__)
    if usable[longest] < settings.window + spare_bars:
        raise KbarsError(
            f"{longest}: too few bars. There are {usable[longest]:,}, and a window of {settings.window:,} needs "
            f"{settings.window + spare_bars:,}. Give more history or a smaller window."
        )
    short = [symbol for symbol in prices if usable[symbol] < settings.window]
    notes = [
        f"{symbol}: left out, since its {usable[symbol]:,} bars do not fill a window of {settings.window:,}."
        for symbol in short
    ]
    kept = [symbol for symbol in prices if usable[symbol] >= settings.window]
    tasks = [(prices[symbol], symbol, settings) for symbol in kept]
    return dict(zip(kept, spread(lambda task: Forecasts.from_bars(*task), tasks, "Labelling candles"))), notes
