"""What the look-ahead audit found."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..data.prices import Prices, name_symbols
from ..data.timing import format_date
from .result import Result, Table, Verdict, describe_data

_QUESTION = "Did the past stay the same when the future changed?"


@dataclass(frozen=True)
class Finding:
    """A bar at which the strategy knew too much.

    Attributes
    ----------
    date : Timestamp
    bar : int
        `len(strategy)` on that date: the first bar is 1.
    what : str
        "orders", or a line such as "fast.sma".
    reason : str
        A sentence with the values before and after.
    """

    date: pd.Timestamp
    bar: int
    what: str
    reason: str

    def __str__(self) -> str:
        return f"{format_date(self.date)} (bar {self.bar:,}): {self.reason}"


@dataclass(frozen=True, repr=False, eq=False)
class AuditResult(Result):
    """What `audit_lookahead` found.

    Attributes
    ----------
    leak : Finding or None
        The first bar whose orders or indicator values changed when later data was altered.
    cautions : list of Finding
        Knowledge that may be fair or not: of when the data ends, or of the price at which an order fills.
    blind : list of str
        Why the audit cannot clear this strategy, if it cannot.
    tested : DatetimeIndex
        The bars after which the future was changed.
    bars, lines, orders : int
        How many steps the run has, and how much was watched.
    """

    strategy: str
    leak: Finding | None
    cautions: list[Finding]
    blind: list[str]
    bars: int
    tested: pd.DatetimeIndex
    lines: int
    orders: int
    prices: Prices
    notes: list[str]

    @property
    def passed(self) -> bool:
        """Whether nothing was found, and nothing kept the audit from looking."""
        return not (self.leak or self.cautions or self.blind)

    @property
    def bars_tested(self) -> int:
        """How many bars were `tested`."""
        return len(self.tested)

    @property
    def title(self) -> str:
        return f"Look-ahead audit of {self.strategy} on {name_symbols(self.prices)}"

    @property
    def tables(self) -> list[Table]:
        return []

    @property
    def verdicts(self) -> list[Verdict]:
        if self.leak:
            return [Verdict(_QUESTION, "No", f"It first changed on {self.leak}")]
        if not self.passed:
            reason = " ".join(map(str, [*self.blind, *self.cautions]))
            return [Verdict(_QUESTION, "Unknown" if self.blind else "Partly", reason)]
        reason = (
            f"None of {self.orders:,} orders and {self.lines:,} indicator lines changed when the future was cut "
            f"or altered, after each of {self.bars_tested:,} of the {self.bars:,} bars."
        )
        return [Verdict(_QUESTION, "Yes", reason)]

    def _facts(self) -> dict[str, Any]:
        names = ("strategy", "passed", "leak", "cautions", "blind", "bars", "bars_tested", "lines", "orders")
        return {**{name: getattr(self, name) for name in names}, "data": describe_data(self.prices)}
