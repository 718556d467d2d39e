"""Many symbols' prices, and target weights for them, on one calendar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..data.fills import fill_prices
from ..data.timing import day_numbers


@dataclass(frozen=True)
class Market:
    """Prices on the union of the symbols' dates: one row for each step that backtrader would take.

    Attributes
    ----------
    days : ndarray of shape (steps,)
        The dates as day numbers.
    closes, fills : ndarray of shape (steps, symbols)
        The bar's close, and the price at which a waiting order fills on it. NaN where there is no bar.
    """

    symbols: list[str]
    dates: pd.DatetimeIndex
    days: Array
    closes: Array
    fills: Array

    @classmethod
    def from_prices(cls, prices: Mapping[str, pd.DataFrame]) -> Self:
        """Line up clean bars."""
        stamps = np.unique(np.concatenate([bars.index.to_numpy("datetime64[us]") for bars in prices.values()]))
        dates = pd.DatetimeIndex(stamps, name="date")
        days = day_numbers(dates)
        closes, fills = np.full((2, len(dates), len(prices)), np.nan)
        for column, bars in enumerate(prices.values()):
            steps, close = (stamps.searchsorted(bars.index.to_numpy("datetime64[us]")), bars["close"].to_numpy())
            closes[steps, column] = close
            fills[steps, column] = fill_prices(days[steps], np.asarray(bars.get("open", close)), close)
        return cls(list(prices), dates, days, closes, fills)

    def only(self, columns: Array) -> Self:
        """The symbols in these ascending columns alone, on the same steps."""
        if len(columns) == len(self.symbols):
            return self
        closes, fills = self.closes.take(columns, axis=1), self.fills.take(columns, axis=1)
        return replace(self, symbols=[self.symbols[column] for column in columns], closes=closes, fills=fills)


@dataclass(frozen=True)
class Targets:
    """What a strategy wants to hold, decided at the close of each of `steps`.

    Attributes
    ----------
    steps : ndarray of shape (decisions,)
        Ascending rows of the `Market`.
    weights : ndarray of shape (decisions, symbols)
        NaN where the strategy has no view of the symbol.
    equal_slices : bool
        If true, each weight is a signal for an equal slice of the account, shared among the symbols with
        a view, and is traded when it changes. If false, weights are shares of the whole account, and
        every decision rebalances all holdings.
    """

    steps: Array
    weights: Array
    equal_slices: bool


class Slices:
    """Lays each symbol's weights, one for each of its own dates, onto a market as equal-slice `Targets`."""

    def __init__(self, market: Market, dates: Sequence[pd.Index]) -> None:
        stamps = market.dates.to_numpy()
        self._steps = np.arange(min(stamps.searchsorted(own.to_numpy()[0]) for own in dates), len(stamps))
        latest = np.column_stack([own.to_numpy().searchsorted(stamps[self._steps], "right") - 1 for own in dates])
        starts = np.cumsum([0, *map(len, dates)])
        self._places = np.where(latest < 0, starts[-1], latest + starts[:-1])

    def targets(self, weights: Sequence[Array]) -> Targets:
        """Each weight holds until the symbol's next date. Before its first there is no view."""
        return Targets(self._steps, np.concatenate([*weights, [np.nan]]).take(self._places), equal_slices=True)
