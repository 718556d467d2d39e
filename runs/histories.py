"""Many symbols' bars as pattern work reads them: which windows exist, and what followed each."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.parallel import spread
from ..data.fills import fill_prices
from ..data.timing import bar_days, day_numbers
from ..indicators.pattern_settings import WindowSettings
from ..indicators.windows import candles_of, cut_windows, forward_returns, label_windows

_LONGEST_PAUSE = (21, 5)  # days, and bars: a pause longer than both is a hole in the history
_TASK = 20_000  # windows
_SAME_BARS = 1.5  # the ratio of two bar lengths within which they count as one


@dataclass(frozen=True)
class History:
    """One symbol's `candles`, of shape (bars, 4), with their dates as stamps and as day numbers."""

    dates: pd.Index
    days: Array
    candles: Array

    @cached_property
    def bar_days(self) -> float:
        """The length of a bar, in days."""
        return bar_days(self.days)

    @cached_property
    def holes(self) -> Array:
        """How many holes come before each bar. No window or outcome may span one."""
        longest = max(_LONGEST_PAUSE[0], _LONGEST_PAUSE[1] * self.bar_days)
        return np.cumsum(np.diff(self.days, prepend=self.days[0]) > longest)

    @cached_property
    def fills(self) -> Array:
        """The price at which an order from the bar before fills."""
        return fill_prices(self.days, self.candles[:, 0], self.candles[:, 3])

    def ends(self, length: int, first: int = 0, stop: int | None = None, step: int = 1) -> Array:
        """The last rows of the windows that lie wholly within rows `first` to `stop`."""
        ends = np.arange(first + length - 1, len(self.days) if stop is None else stop, step)
        return ends[self.holes[ends] == self.holes[ends - length + 1]]

    def returns(self, ends: Array, horizon: int) -> Array:
        """`forward_returns`, with NaN across a hole."""
        unbroken = self.holes[np.minimum(ends + 1 + horizon, len(self.days) - 1)] == self.holes[ends]
        return np.where(unbroken, forward_returns(self.fills, ends, horizon), np.nan)

    def rows_to(self, date: pd.Timestamp) -> int:
        """How many bars there are up to and including `date`."""
        return int(self.dates.searchsorted(date, "right"))


def read_histories(
    prices: Mapping[str, pd.DataFrame], settings: WindowSettings
) -> tuple[dict[str, History], list[str]]:
    """The symbols that fill a window, and notes on those that do not and on holes."""
    histories, notes = {}, []
    for symbol, bars in prices.items():
        if len(bars) < settings.length:
            notes.append(f"{symbol}: skipped, since its {len(bars):,} bars do not fill a window of {settings.length}.")
            continue
        candles = np.array(candles_of(bars, symbol, settings), float, order="C")
        histories[symbol] = history = History(bars.index, day_numbers(bars.index), candles)
        if holes := history.holes[-1]:
            notes.append(f"{symbol}: windows and returns that span a pause of weeks ({holes:,} found) are not used.")
    if not histories:
        raise KbarsError(f"Too few bars: no symbol has the {settings.length} that one window needs.")
    return histories, notes


def require_bar_length(histories: Mapping[str, History], days: float, owner: str) -> None:
    """Refuse to compare bars of one length with those of another, on which returns mean something else."""
    for symbol, history in histories.items():
        if not days / _SAME_BARS < history.bar_days < days * _SAME_BARS:
            raise KbarsError(
                f"{symbol} has bars {history.bar_days:.3g} days long, and {owner} has {days:.3g}. Use one bar length."
            )


def stack_windows(histories: Mapping[str, History], ends: Mapping[str, Array], settings: WindowSettings) -> Array:
    """All symbols' windows at their `ends`, in one array."""
    stack = np.empty((sum(map(len, ends.values())), settings.length, settings.n_channels), np.float32)
    start = 0
    for symbol, rows in ends.items():
        cut_windows(histories[symbol].candles, rows, settings, stack[start : start + len(rows)])
        start += len(rows)
    return stack


def label_histories(
    histories: Mapping[str, History], ends: Mapping[str, Array], centroids: Array, settings: WindowSettings
) -> dict[str, tuple[Array, Array]]:
    """For each symbol with any `ends`, the nearest centroid to each window and the distance to it."""
    owners, tasks = [], []
    for symbol, rows in ends.items():
        for start in range(0, len(rows), _TASK):
            some = rows[start : start + _TASK]
            first = some[0] - settings.length + 1
            owners.append(symbol)
            tasks.append((histories[symbol].candles[first : some[-1] + 1], some - first))
    parts: dict[str, list[tuple[Array, Array]]] = {}
    results = spread(lambda task: label_windows(task[0], task[1], centroids, settings), tasks, "Matching")
    for symbol, part in zip(owners, results):
        parts.setdefault(symbol, []).append(part)
    return {
        symbol: (np.concatenate([part[0] for part in found]), np.concatenate([part[1] for part in found]))
        for symbol, found in parts.items()
    }
