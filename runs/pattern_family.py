"""The pattern strategy as `walk_forward` tunes it: each symbol on its own, with the follow-on strategy's rules."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from ..base.settings import split_settings
from ..indicators.pattern_settings import PatternSettings
from ..strategies.patterns import pattern_forecasts
from ..strategies.settings import RuleSettings
from .followon_family import FollowOnFamily, Labels
from .search import Basket, Setting


class PatternFamily(FollowOnFamily):
    """Patterns are fitted once for each setting of the model, and every rule and placebo reads them."""

    name = "patterns"
    grid = {"n_clusters": (5, 10, 20), "length": (20, 50), "rule": ("long-flat", "vol-target")}
    fitted_by = tuple(field.name for field in fields(PatternSettings) if field.name != "seed")

    def complete(self, given: Mapping[str, Any]) -> Setting:
        patterns, rule = split_settings(given, PatternSettings, RuleSettings)
        return {**asdict(patterns), **vars(rule)}

    def first_step(self, basket: Basket, setting: Setting) -> int:
        return setting["window"] - 1

    def fit(self, basket: Basket, setting: Setting) -> Labels:
        ((symbol, bars),) = basket.prices.items()
        patterns = PatternSettings(**{name: setting[name] for name in (*self.fitted_by, "seed")})
        found = pattern_forecasts(bars, symbol, patterns)
        steps = np.arange(patterns.window - 1, len(bars))
        return Labels(steps, found.labels, found.tables, found.volatilities, found.bar_days)

    def control(self, setting: Setting) -> Setting:
        """One cluster holds every window wherever its centroid lies, so it is fitted on a single one."""
        return {**setting, "n_clusters": 1, "step": setting["window"]}


FAMILY = PatternFamily()
