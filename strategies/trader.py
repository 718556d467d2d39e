"""Strategies that apply a rule to each feed's own forecast."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from ..indicators.model import Forecast
from .rules import bind_rule
from .settings import RuleSettings
from .weights import WeightStrategy


class Trader:
    """Applies the rule once to each finished bar of one feed."""

    def __init__(self, indicator: Any, settings: RuleSettings) -> None:
        self.weight: float | None = None
        self._indicator, self._settings = indicator, settings
        self._clock, self._replayed = indicator.data.lines.datetime, indicator.data.replaying
        self._bars, self._unfinished = 0, None
        self._rule: Callable[[Forecast, float], float] | None = None

    def step(self) -> bool:
        """Return whether the weight changed."""
        is_new, self._bars = self._clock.lencount > self._bars, self._clock.lencount
        if self._replayed:  # a replayed bar is known to be finished only when the next one starts
            forecast, self._unfinished = self._unfinished if is_new else None, self._indicator.forecast
        else:
            forecast = self._indicator.forecast if is_new else None
        if forecast is None:
            return False
        if self._rule is None:
            self._rule = bind_rule(self._settings, self._indicator.model.bar_days)
        before, self.weight = self.weight, self._rule(forecast, self.weight or 0.0)
        return self.weight != before


class ForecastStrategy(WeightStrategy):
    """Puts an `indicator_type` on each feed, with the parameters that are fields of `settings_type`.

    The feeds that have warmed up share the account equally. `indicators` holds each feed's indicator.
    """

    params = vars(RuleSettings())
    equal_slices = True
    indicator_type: Any
    settings_type: Any

    def __init__(self) -> None:
        super().__init__()
        model = {field.name: getattr(self.p, field.name) for field in fields(self.settings_type)}
        rule = RuleSettings(rule=self.p.rule, threshold_bps=self.p.threshold_bps)
        self.indicators = [self.indicator_type(feed, **model) for feed in self.datas]
        self._traders = [Trader(each, rule) for each in self.indicators]

    def decide(self) -> None:
        for feed, trader in enumerate(self._traders):
            if trader.step():
                self.execution.set_weight(feed, trader.weight or 0.0)
