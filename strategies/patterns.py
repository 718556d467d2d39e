"""The pattern strategy, and its forecasts for every label on every bar."""

from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from ..data.timing import day_numbers
from ..indicators.pattern_settings import PatternSettings
from ..indicators.pattern_stream import OUTPUTS, RollingPatterns
from ..indicators.patterns import PatternCluster
from ..indicators.windows import candles_of
from .followon import Trader
from .forecasts import Forecasts
from .settings import RuleSettings
from .weights import WeightStrategy


class PatternStrategy(WeightStrategy):
    """Trade each feed on what followed its current pattern in its own past.

    The feeds that have warmed up share the account equally. Rules and fills are as for `FollowOnStrategy`.
    Parameters are those of `PatternSettings`, `RuleSettings` and `WeightStrategy`. `indicators` holds each
    feed's `PatternCluster`.
    """

    params = {**asdict(PatternSettings()), **asdict(RuleSettings())}
    equal_slices = True

    def __init__(self) -> None:
        super().__init__()
        model = {field.name: getattr(self.p, field.name) for field in fields(PatternSettings)}
        rule = RuleSettings(rule=self.p.rule, threshold_bps=self.p.threshold_bps)
        self.indicators = [PatternCluster(feed, **model) for feed in self.datas]  # pyright: ignore
        self._traders = [Trader(each, rule) for each in self.indicators]

    def decide(self) -> None:
        for feed, trader in enumerate(self._traders):
            if trader.step():
                self.execution.set_weight(feed, trader.weight or 0.0)


def pattern_forecasts(bars: pd.DataFrame, symbol: str, settings: PatternSettings) -> Forecasts:
    """What `PatternStrategy` sees on `bars`, from the end of warm-up on. Its `model` is a `RollingPatterns`."""
    model, tables = RollingPatterns(settings), np.empty((len(bars), settings.n_clusters, 3))
    rows = np.column_stack([day_numbers(bars.index), candles_of(bars, symbol, settings).to_numpy(float)])
    warm = slice(settings.window - 1, None)
    frame = pd.DataFrame(model.take(np.ascontiguousarray(rows), symbol, tables)[warm], bars.index[warm], list(OUTPUTS))
    volatilities = np.array(frame[["window_volatility", "recent_volatility"]], order="C")
    return Forecasts(frame, np.array(frame["label"], np.int64), tables[warm], volatilities, model.bar_days, model)  # pyright: ignore
