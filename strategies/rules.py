"""From a forecast to a weight, one bar at a time. The same functions run in backtrader and compiled."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..base.arrays import Array
from ..base.compiler import compiled, inlined
from ..base.errors import KbarsError
from ..indicators.model import Forecast
from .settings import RULES, RuleSettings

_SIGNIFICANT = 2.0  # standard errors, beyond which `vol-target` heeds the forecast
_FULL_TILT = 4.0  # standard errors, at which it doubles the weight or drops it
_SMALLEST_MOVE = 0.2  # of weight, that `vol-target` trades on


@inlined
def long_flat(forecast: Forecast, held: float, threshold: float) -> float:
    """Buy above the threshold, and sell out below its negative."""
    return 1.0 if forecast.expected_return > threshold else 0.0 if forecast.expected_return < -threshold else held


@inlined
def long_short(forecast: Forecast, held: float, threshold: float) -> float:
    """Buy above the threshold, and go short below its negative."""
    return 1.0 if forecast.expected_return > threshold else -1.0 if forecast.expected_return < -threshold else held


@inlined
def vol_target(forecast: Forecast, held: float) -> float:
    """Hold less when volatility is above its usual level, tilted by a forecast that stands out."""
    calm = forecast.recent_volatility <= forecast.window_volatility
    weight = 1.0 if calm else forecast.window_volatility / forecast.recent_volatility
    if abs(forecast.significance) > _SIGNIFICANT:
        weight = min(max(weight * (1 + forecast.significance / _FULL_TILT), 0.0), 1.0)
    return weight if abs(weight - held) > _SMALLEST_MOVE else held


@inlined
def _built_in(number: int, forecast: Forecast, held: float, threshold: float) -> float:
    """The rule at this place in `RULES`."""
    if number == 0:
        return long_flat(forecast, held, threshold)
    return long_short(forecast, held, threshold) if number == 1 else vol_target(forecast, held)


def bind_rule(settings: RuleSettings, bar_days: float) -> Callable[[Forecast, float], float]:
    """The rule as a function of a forecast and the weight held."""
    if isinstance(settings.rule, str):
        return partial(_built_in, RULES.index(settings.rule), threshold=settings.threshold(bar_days))
    return partial(_checked, settings.rule)


def _checked(rule: Callable[[Forecast, float], float], forecast: Forecast, held: float) -> float:
    weight = rule(forecast, held)
    try:
        if -1 <= weight <= 1:
            return float(weight)
    except (TypeError, ValueError):
        pass
    raise KbarsError(f"The rule returned {weight!r}. It must return a weight from -1 to 1 on every bar.")


def apply_rule(settings: RuleSettings, bar_days: float, labels: Array, tables: Array, volatilities: Array) -> Array:
    """The rule's weight on each bar, reading the bar's table of forecasts at its label.

    The shapes are (bars,), (bars, k, 3) and, for the window's and the recent volatility, (bars, 2).
    """
    weights = np.empty(len(labels))
    if isinstance(settings.rule, str):
        _apply_built_in(RULES.index(settings.rule), settings.threshold(bar_days), labels, tables, volatilities, weights)
        return weights
    rule, held = bind_rule(settings, bar_days), 0.0
    rows = np.column_stack([labels, tables[np.arange(len(labels)), labels], volatilities])
    for bar, forecast in enumerate(map(Forecast._make, rows.tolist())):
        weights[bar] = held = rule(forecast, held)
    return weights


@compiled
def _apply_built_in(
    number: int, threshold: float, labels: Array, tables: Array, volatilities: Array, weights: Array
) -> None:
    held = 0.0
    for bar in range(len(labels)):
        label = labels[bar]
        expected, volatility, significance = (tables[bar, label, 0], tables[bar, label, 1], tables[bar, label, 2])
        forecast = Forecast(label, expected, volatility, significance, volatilities[bar, 0], volatilities[bar, 1])
        weights[bar] = held = _built_in(number, forecast, held, threshold)
