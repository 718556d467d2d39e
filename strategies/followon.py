"""The follow-on strategy."""

from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any

from ..indicators.model import Forecast
from ..indicators.rolling import FollowOn
from ..indicators.settings import CandleSettings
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


class FollowOnStrategy(WeightStrategy):
    """Trade each feed on the forecast of its own follow-on matrix.

    The feeds that have warmed up share the account equally. A weight is decided at the close, and filled
    at the next open, or at the next close where opens cannot be traded.

    Parameters are those of `CandleSettings`, `RuleSettings` and `WeightStrategy`. `indicators` holds each
    feed's `FollowOn`.
    """

    params = {**asdict(CandleSettings()), **asdict(RuleSettings())}
    equal_slices = True

    def __init__(self) -> None:
        super().__init__()
        model = {field.name: getattr(self.p, field.name) for field in fields(CandleSettings)}
        rule = RuleSettings(rule=self.p.rule, threshold_bps=self.p.threshold_bps)
        self.indicators = [FollowOn(feed, **model) for feed in self.datas]  # pyright: ignore
        self._traders = [Trader(each, rule) for each in self.indicators]

    def decide(self) -> None:
        for feed, trader in enumerate(self._traders):
            if trader.step():
                self.execution.set_weight(feed, trader.weight or 0.0)
