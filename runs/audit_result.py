"""What the look-ahead audit found, and how two runs are compared."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..data.prices import Prices, name_symbols
from ..data.timing import format_date
from .audit_trace import Instruction, Trace
from .result import Result, Table, Verdict, describe_data

ORDERS, ERROR = "orders", "error"
_ROUNDING = 1e-9  # relative; a sum over fewer bars may round differently
_QUESTION = "Did the past stay the same when the future changed?"


class Change(NamedTuple):
    """The first step at which one line, or the orders, differ between two runs."""

    step: int
    what: str
    before: str
    after: str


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
    bars, bars_tested, lines, orders : int
        How many steps the run has, after how many the future was changed, and how much was watched.
    """

    strategy: str
    leak: Finding | None
    cautions: list[Finding]
    blind: list[str]
    bars: int
    bars_tested: int
    lines: int
    orders: int
    prices: Prices
    notes: list[str]

    @property
    def passed(self) -> bool:
        """Whether nothing was found, and nothing kept the audit from looking."""
        return not (self.leak or self.cautions or self.blind)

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


def changes(base: Trace, other: Trace, ignored: Collection[str] = ()) -> list[Change]:
    """What differs over the steps that both runs took: the earliest first, and lines before the orders they cause."""
    found = changed_lines(base.lines, other.lines)
    for step, (before, after) in enumerate(zip(base.orders, other.orders)):
        if before != after and (change := changed_orders(step, before, after)):
            found.append(change)
            break
    return sorted((change for change in found if change.what not in ignored), key=lambda change: change.step)


def changed_lines(base: Mapping[str, Array], other: Mapping[str, Array]) -> list[Change]:
    """The first change in each line that both runs have."""
    found = []
    for name in base:
        after = other.get(name, base[name])[: len(base[name])]
        before = base[name][: len(after)]
        if before.tobytes() == after.tobytes():
            continue
        usual = np.nanmedian(np.r_[0.0, np.abs(before[np.isfinite(before)])])
        same = np.isclose(after, before, _ROUNDING, _ROUNDING * usual, equal_nan=True)
        if not same.all():
            step = int(same.argmin())
            found.append(Change(step, name, f"{before[step]:.10g}", f"{after[step]:.10g}"))
    return found


def changed_orders(step: int, before: list[Instruction], after: list[Instruction]) -> Change | None:
    """How one step's orders differ. Their sequence may follow the whim of a set, and does not count."""

    def alike(one: Instruction, other: Instruction) -> bool:
        same_kind = one.words == other.words and len(one.prices) == len(other.prices)
        return same_kind and np.allclose([one.size, *one.prices], [other.size, *other.prices], _ROUNDING, 0, True)

    if len(before) == len(after) and all(map(alike, sorted(before), sorted(after))):
        return None
    return Change(step, ORDERS, *(name_symbols(map(str, orders), 3) or "none" for orders in (before, after)))
