"""Settings of rules and accounts, and their defaults."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from ..base.errors import require_choice, require_number

RULES = ("long-flat", "long-short", "vol-target")
DAILY_THRESHOLD_BPS = 4.0
MAX_COST_BPS = 1000.0

Rule: TypeAlias = str | Callable[[Any, float], float]


@dataclass(frozen=True, kw_only=True)
class RuleSettings:
    """How a forecast becomes a weight.

    Attributes
    ----------
    rule : "long-flat", "long-short", "vol-target" or a function
        A function takes the bar's `Forecast` and the weight it last returned (0 at first), and returns
        a weight from -1 to 1. It must depend on those two alone: the placebo runs call it too.
    threshold_bps : float, optional
        `long-flat` and `long-short` change side when the expected return passes this, either way, and
        hold in between. By default 4 for daily bars, scaled with the root of the bar's length.
    """

    rule: Rule = "long-flat"
    threshold_bps: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.rule):
            require_choice("rule", self.rule, RULES)
        if self.threshold_bps is not None:
            require_number("threshold_bps", self.threshold_bps, 0, 10_000)

    def threshold(self, bar_days: float) -> float:
        """The threshold as a fraction, for bars of this length."""
        return (DAILY_THRESHOLD_BPS * math.sqrt(bar_days) if self.threshold_bps is None else self.threshold_bps) / 1e4


@dataclass(frozen=True, kw_only=True)
class Account:
    """The money, and what trading it costs.

    Attributes
    ----------
    cash : float
        At the start.
    cost_bps : float
        Commission on the value of each buy and each sale.
    slippage_bps : float
        How much worse than the bar's price each fill is.
    borrow_rate : float
        Yearly, as a fraction, on the market value of shorts, by calendar days over 365.
    cash_rate : float
        Yearly, as a fraction, on cash other than the proceeds of shorts. Sharpe ratios are in excess of it.
    max_exposure : float
        The most that longs and shorts together may be, as a share of equity. Nothing is bought on credit.
    whole_shares : bool
        Round holdings toward zero, where fractions of a share cannot be bought.
    """

    cash: float = 100_000.0
    cost_bps: float = 2.0
    slippage_bps: float = 0.0
    borrow_rate: float = 0.0
    cash_rate: float = 0.0
    max_exposure: float = 1.0
    whole_shares: bool = False

    def __post_init__(self) -> None:
        require_number("cash", self.cash, 1e-6, 1e18)
        require_number("cost_bps", self.cost_bps, 0, MAX_COST_BPS)
        require_number("slippage_bps", self.slippage_bps, 0, MAX_COST_BPS)
        require_number("borrow_rate, a yearly fraction,", self.borrow_rate, 0, 1)
        require_number("cash_rate, a yearly fraction,", self.cash_rate, 0, 0.5)
        require_number("max_exposure", self.max_exposure, 0.001, 1)
