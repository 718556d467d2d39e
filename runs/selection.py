"""Choose a setting for each fold from its training span, and join the test spans into one set of targets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.compiler import compiled
from ..data.timing import periods_per_year
from ..strategies.ledger import Curve, run_ledger
from ..strategies.market import Market, Targets
from ..strategies.settings import Account
from .folds import Folds
from .metrics import curve_sharpe

NO_CHOICE = -1
_SHORT_SPAN = 20  # bars
_TIE = 1e-9  # of Sharpe ratio


@dataclass(frozen=True)
class Selector:
    """The procedure that a walk-forward tests. The real search, the control and every placebo go through it.

    Attributes
    ----------
    folds : Folds
        On the steps of `market`.
    traded : ndarray of shape (folds,)
        False where there is too little to train on, or nothing left to trade. At least one is true.
    """

    market: Market
    account: Account
    periods_per_year: float
    folds: Folds
    traded: Array

    @property
    def start(self) -> int:
        """The step of the first choice."""
        return int(self.folds.test_from[self.traded.argmax()])

    @cached_property
    def _known_periods_per_year(self) -> float:
        """As of the first choice. It sets a bar's riskless return, so later dates must have no say in it."""
        return float(periods_per_year(self.market.dates[: self.start + 1]))

    def equity(self, targets: Targets) -> Array:
        """The account that follows `targets`, at every step of the market."""
        equity = run_ledger(self.market, targets, self.account).equity
        return np.concatenate([np.full(len(self.market.days) - len(equity), equity[0]), equity])

    def sharpes(self, equity: Array, starts: Array, ends: Array) -> Array:
        """The net Sharpe ratio in each span. 0 if it holds only cash, -inf after ruin, NaN under two returns."""
        sharpes, sums = np.empty(len(starts)), np.empty((len(equity), 3))
        rate, periods = float(self.account.cash_rate), self._known_periods_per_year
        _span_sharpes(equity, self.market.days, starts, ends, rate, periods, sums, sharpes)
        return sharpes

    def training_sharpes(self, candidates: Sequence[Targets]) -> Array:
        """Shape (folds, candidates). Each runs on through the whole history, so a span has no cost of entry."""
        spans = self.folds.train_from, self.folds.train_to
        return np.column_stack([self.sharpes(self.equity(each), *spans) for each in candidates])

    def test_sharpes(self, equity: Array) -> Array:
        """Shape (folds,). NaN for a span that the end of the bars cut very short, whose noise would swamp a mean."""
        bars = self.folds.test_to - self.folds.test_from
        sharpes = self.sharpes(equity, self.folds.test_from, self.folds.test_to)
        return np.where(bars < min(bars.max() / 2, _SHORT_SPAN), np.nan, sharpes)

    def choose(self, training_sharpes: Array, favourite: int) -> Array:
        """The best candidate in each fold, or `NO_CHOICE`. A tie goes to the `favourite`, then to the first."""
        best = training_sharpes >= training_sharpes.max(axis=1, keepdims=True) - _TIE
        return np.where(self.traded, np.where(best[:, favourite], favourite, best.argmax(axis=1)), NO_CHOICE)

    def join(self, candidates: Sequence[Targets], choices: Array) -> Targets:
        """Follow each fold's choice from the close at which it is made. A switch moves to its latest weights."""
        switches = np.flatnonzero(np.diff(choices, prepend=NO_CHOICE))
        starts = self.folds.test_from[switches].tolist()
        no_view, steps, weights = np.full((1, len(self.market.symbols)), np.nan), [], []
        for choice, start, end in zip(choices[switches].tolist(), starts, [*starts[1:], len(self.market.days)]):
            if start < end:
                chosen = candidates[choice]
                later, stop = chosen.steps.searchsorted((start + 1, end)) if choice != NO_CHOICE else (0, 0)
                steps += [[start], chosen.steps[later:stop]]
                weights += [chosen.weights[later - 1 : later] if later else no_view, chosen.weights[later:stop]]
        return Targets(np.concatenate(steps), np.concatenate(weights), candidates[0].equal_slices)

    def hold(self, targets: Targets) -> Targets:
        """One candidate, traded in the same folds as a search would trade."""
        return self.join([targets], np.where(self.traded, 0, NO_CHOICE))

    def search(self, candidates: Sequence[Targets], favourite: int) -> Targets:
        """What the whole procedure holds."""
        return self.join(candidates, self.choose(self.training_sharpes(candidates), favourite))

    def curve(self, targets: Targets) -> Curve:
        """The account that follows joined `targets`."""
        return run_ledger(self.market, targets, self.account)

    def score(self, targets: Targets) -> float:
        """The net Sharpe ratio of joined `targets`."""
        curve = self.curve(targets)
        enough = len(curve.equity) > 2
        return float(curve_sharpe(curve, self.periods_per_year, self.account.cash_rate)) if enough else 0.0


@compiled
def _span_sharpes(
    equity: Array,
    days: Array,
    starts: Array,
    ends: Array,
    cash_rate: float,
    periods_per_year: float,
    sums: Array,
    sharpes: Array,
) -> None:
    """Running sums of returns, their squares and the bars at risk make each span cost the same, however long."""
    total = squares = at_risk = 0.0
    ruin, daily_rate = len(equity), cash_rate / 365
    sums[0, 0] = sums[0, 1] = sums[0, 2] = 0.0
    for step in range(1, len(equity)):
        if equity[step] <= 0:
            ruin = step
            break
        gain = equity[step] / equity[step - 1] - 1
        total, squares = total + gain, squares + gain * gain
        at_risk += abs(gain - daily_rate * (days[step] - days[step - 1])) > 1e-14
        sums[step, 0], sums[step, 1], sums[step, 2] = total, squares, at_risk
    riskless = (1 + cash_rate) ** (1 / periods_per_year) - 1
    for span in range(len(starts)):
        start, end = starts[span], ends[span]
        count = end - start
        if count < 2 or end >= ruin:
            sharpes[span] = np.nan if count < 2 else -np.inf
            continue
        mean = (sums[end, 0] - sums[start, 0]) / count
        variance = (sums[end, 1] - sums[start, 1] - count * mean * mean) / (count - 1)
        varied = sums[end, 2] > sums[start, 2] and variance > 1e-12 * mean * mean
        sharpes[span] = (mean - riskless) * math.sqrt(periods_per_year / variance) if varied else 0.0
