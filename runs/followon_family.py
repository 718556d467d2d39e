"""The follow-on strategy as `walk_forward` tunes it: each symbol on its own."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.settings import split_settings
from ..data.prices import OHLC, require_columns
from ..indicators.settings import CandleSettings
from ..strategies.forecasts import Forecasts
from ..strategies.market import Targets
from ..strategies.rules import apply_rule
from ..strategies.settings import RuleSettings
from .search import Basket, Family, Placebo, Setting


class Labels(NamedTuple):
    """As much of `Forecasts` as a rule reads, and the steps that it covers."""

    steps: Array
    labels: Array
    tables: Array
    volatilities: Array
    bar_days: float


class FollowOnFamily(Family):
    """Labels are fitted once for each k, window and features, and every rule and placebo reads them."""

    name = "follow-on"
    grid = {
        "n_clusters": (3, 5, 7),
        "window": (250, 500),
        "features": ("scaled", "ratios"),
        "rule": ("long-flat", "vol-target"),
    }
    fitted_by = ("n_clusters", "window", "features")
    per_symbol = True

    def complete(self, given: Mapping[str, Any]) -> Setting:
        candles, rule = split_settings(given, CandleSettings, RuleSettings)
        return {**asdict(candles), **vars(rule)}

    def first_step(self, basket: Basket, setting: Setting) -> int:
        ((symbol, bars),) = basket.prices.items()
        columns = list(self._candles(setting).columns)
        require_columns(bars, [*OHLC, *columns], symbol)
        late = len(bars) - int(bars[columns].notna().all(axis=1).cummax().sum()) if columns else 0
        return late + setting["window"] - 1

    def fit(self, basket: Basket, setting: Setting) -> Labels:
        ((symbol, bars),) = basket.prices.items()
        found = Forecasts.from_bars(bars, symbol, self._candles(setting))
        steps = np.arange(len(bars) - len(found.labels), len(bars))
        return Labels(steps, found.labels, found.tables, found.volatilities, found.bar_days)

    def targets(self, basket: Basket, model: Labels, setting: Setting, placebo: Placebo | None) -> Targets:
        labels = model.labels
        if placebo is not None:  # only over the span that all windows share, so that they stay in step
            start = placebo.first - model.steps[0]
            cut = len(labels) - placebo.shift(len(labels) - start)
            labels = np.concatenate([labels[:start], labels[cut:], labels[start:cut]])
        rule = RuleSettings(rule=setting["rule"], threshold_bps=setting["threshold_bps"])
        weights = apply_rule(rule, model.bar_days, labels, model.tables, model.volatilities)
        return Targets(model.steps, weights[:, None], equal_slices=True)

    def control(self, setting: Setting) -> Setting:
        return {**setting, "n_clusters": 1, "features": CandleSettings.features}

    def benchmark(self, basket: Basket, model: Labels, setting: Setting) -> Targets:
        return Targets(model.steps, np.ones((len(model.steps), 1)), equal_slices=True)

    def _candles(self, setting: Setting) -> CandleSettings:
        return CandleSettings(**{name: setting[name] for name in (*self.fitted_by, "seed")})


FAMILY = FollowOnFamily()
