"""The pattern strategy, and its forecasts for every label on every bar."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from ..data.timing import day_numbers
from ..indicators.pattern_settings import PatternSettings
from ..indicators.pattern_stream import OUTPUTS, RollingPatterns
from ..indicators.patterns import PatternCluster
from ..indicators.windows import candles_of
from .forecasts import Forecasts
from .trader import ForecastStrategy


class PatternStrategy(ForecastStrategy):
    """Trade each feed on what followed its current pattern in its own past.

    The feeds that have warmed up share the account equally. Rules and fills are as for `FollowOnStrategy`.
    Parameters are those of `PatternSettings`, `RuleSettings` and `WeightStrategy`. `indicators` holds each
    feed's `PatternCluster`.
    """

    params = asdict(PatternSettings())
    indicator_type, settings_type = PatternCluster, PatternSettings


def pattern_forecasts(bars: pd.DataFrame, symbol: str, settings: PatternSettings) -> Forecasts:
    """What `PatternStrategy` sees on `bars`, from the end of warm-up on."""
    model, tables = RollingPatterns(settings), np.empty((len(bars), settings.n_clusters, 3))
    rows = np.column_stack([day_numbers(bars.index), candles_of(bars, symbol, settings).to_numpy(float)])
    outputs = model.take(np.ascontiguousarray(rows), symbol, tables)
    return Forecasts.from_outputs(pd.DataFrame(outputs, bars.index, list(OUTPUTS)), tables, model, settings.window - 1)
