"""Many symbols' closes on one calendar, and what is measured from them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.compiler import compiled
from ..data.timing import FROZEN_BARS, HOLE_DAYS, YEAR_DAYS, dates_of, day_numbers, periods_per_year

_NEARLY_ALL = 0.9
_HALTED_DAYS = 5.0  # without a bar, and over one and a half of its own intervals, before an asset cannot be bought


@dataclass(frozen=True)
class Measures:
    """What a `History` says of each symbol. The arrays have a column or an entry for each.

    Attributes
    ----------
    returns : ndarray of shape (steps, symbols)
        Simple returns from the symbol's own last close; NaN where it has no bar, and on its first. The move
        across a hole is NaN too, since it is not one bar's. A hole is a date that nearly all listed symbols
        have, missing from one that has nearly all dates: so another market's holiday or weekend is none.
    yearly_return, volatility : ndarray
        The mean and the deviation of those, annualised.
    bars, bars_a_year, last_day : ndarray
    still_bars : ndarray
        For how many of its latest bars a close that once moved has stood still.
    """

    returns: Array
    yearly_return: Array
    volatility: Array
    bars: Array
    bars_a_year: Array
    last_day: Array
    still_bars: Array

    def priced(self, day: float) -> Array:
        """Which symbols have a price recent enough to be bought on `day`. A suspended one may repeat its last."""
        patience = np.maximum(_HALTED_DAYS, 1.5 * YEAR_DAYS / self.bars_a_year)
        frozen = (self.still_bars >= FROZEN_BARS) & (self.still_bars * YEAR_DAYS / self.bars_a_year > HOLE_DAYS)
        return (self.bars > 0) & (day - self.last_day <= patience) & ~frozen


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
        """Each symbol's returns and their moments. Each is annualised by its own calendar."""
        closes = np.require(self.closes, float, ["C", "W"])
        seen = ~np.isnan(closes)
        bars, first, last = seen.sum(axis=0), seen.argmax(axis=0), len(seen) - 1 - seen[::-1].argmax(axis=0)
        listed = np.bincount(first, bars > 0, len(seen) + 1) - np.bincount(last + 1, bars > 0, len(seen) + 1)
        usual_dates = seen.sum(axis=1) >= _NEARLY_ALL * listed.cumsum()[:-1]
        returns, sums = np.empty_like(closes), np.zeros((5, len(self.symbols)))
        _accumulate(closes, usual_dates, bars >= _NEARLY_ALL * (last - first + 1), returns, sums)
        _, counts, mean, squares, still = sums
        # Symbols with as many bars between the same two dates have as many in a year.
        _, examples, kinds = np.unique([bars, first, last], axis=1, return_index=True, return_inverse=True)
        own_days = (self.days[seen[:, column]] if bars[column] > 2 else self.days for column in examples)
        bars_a_year = np.array([periods_per_year(dates_of(days)) for days in own_days], float)[kinds]
        volatility = np.sqrt(squares / np.maximum(counts - 1, 1) * bars_a_year)
        return Measures(
            returns, mean * bars_a_year, volatility, bars, bars_a_year, self.days[last], still * (squares > 0)
        )


@compiled
def _accumulate(closes: Array, usual_dates: Array, usual_symbols: Array, returns: Array, sums: Array) -> None:
    """One pass in memory order, with Welford's update of each column's mean and sum of squares."""
    before, counts, mean, squares, still = sums[0], sums[1], sums[2], sums[3], sums[4]
    for step in range(len(closes)):
        for column in range(closes.shape[1]):
            close, change = closes[step, column], np.nan
            if not math.isnan(close):
                if before[column]:
                    change = close / before[column] - 1
                    gap = change - mean[column]
                    counts[column] += 1
                    mean[column] += gap / counts[column]
                    squares[column] += gap * (change - mean[column])
                    still[column] = 0.0 if change else still[column] + 1
                before[column] = close
            elif usual_dates[step] and usual_symbols[column]:
                before[column] = 0.0
            returns[step, column] = change
