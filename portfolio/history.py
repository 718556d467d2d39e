"""Many symbols' closes on one calendar, and what is measured from them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.compiler import compiled
from ..data.timing import dates_of, day_numbers, periods_per_year

YEAR_DAYS = 365.25
_SAME_CALENDAR = 0.9  # of the dates since its first, which a symbol must have to share the bars in a year


@dataclass(frozen=True)
class Measures:
    """What a `History` says of each symbol. The arrays have a column or an entry for each.

    Attributes
    ----------
    returns : ndarray of shape (steps, symbols)
        Simple returns from the symbol's own last close; NaN where it has no bar, and on its first.
    yearly_return, volatility : ndarray
        The mean and the deviation of those, annualised.
    bars, bars_a_year, last_day : ndarray
    """

    returns: Array
    yearly_return: Array
    volatility: Array
    bars: Array
    bars_a_year: Array
    last_day: Array


@dataclass(frozen=True)
class History:
    """Closes of shape (steps, symbols), NaN where there is no bar, on ascending day numbers."""

    symbols: list[str]
    days: Array
    closes: Array

    @classmethod
    def from_prices(cls, prices: Mapping[str, pd.DataFrame]) -> Self:
        """Line up clean bars."""
        own = [day_numbers(bars.index) for bars in prices.values()]
        days = np.unique(np.concatenate(own))
        closes = np.full((len(days), len(prices)), np.nan)
        for column, bars in enumerate(prices.values()):
            closes[days.searchsorted(own[column]), column] = bars["close"].to_numpy()
        return cls(list(prices), days, closes)

    def window(self, day: float, years: float) -> "History":
        """The steps in the `years` up to and including `day`."""
        steps = slice(self.days.searchsorted(day - years * YEAR_DAYS), self.days.searchsorted(day, "right"))
        return History(self.symbols, self.days[steps], self.closes[steps])

    def only(self, columns: Array) -> "History":
        """These symbols alone."""
        return History([self.symbols[column] for column in columns], self.days, self.closes.take(columns, axis=1))

    def measure(self) -> Measures:
        """Each symbol's returns and their moments. One on a calendar of its own is annualised by that calendar."""
        closes = np.require(self.closes, float, ["C", "W"])
        returns, sums = np.empty_like(closes), np.zeros((6, len(self.symbols)))
        _accumulate(closes, returns, sums)
        _, bars, first, last, mean, squares = sums
        bars_a_year = np.full(len(bars), float(periods_per_year(dates_of(self.days))))
        for column in np.flatnonzero((bars > 2) & (bars < _SAME_CALENDAR * (last - first + 1))):
            bars_a_year[column] = periods_per_year(dates_of(self.days[~np.isnan(closes[:, column])]))
        volatility = np.sqrt(squares / np.maximum(bars - 2, 1) * bars_a_year)
        return Measures(returns, mean * bars_a_year, volatility, bars, bars_a_year, self.days[last.astype(int)])


@compiled
def _accumulate(closes: Array, returns: Array, sums: Array) -> None:
    """One pass in memory order, with Welford's update of each column's mean and sum of squares."""
    before, bars, first, last, mean, squares = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    for step in range(len(closes)):
        for column in range(closes.shape[1]):
            close, change = closes[step, column], np.nan
            if not math.isnan(close):
                if bars[column]:
                    change = close / before[column] - 1
                    gap = change - mean[column]
                    mean[column] += gap / bars[column]
                    squares[column] += gap * (change - mean[column])
                else:
                    first[column] = step
                before[column], last[column] = close, step
                bars[column] += 1
            returns[step, column] = change
