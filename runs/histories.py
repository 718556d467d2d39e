"""Many symbols' bars as pattern work reads them: which windows exist, and what followed each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.parallel import spread
from ..data.fills import fill_prices
from ..data.timing import bar_days, day_numbers
from ..indicators.pattern_settings import WindowSettings
from ..indicators.windows import candles_of, cut_windows, forward_returns, label_windows

_LONGEST_PAUSE = (21, 5)  # days, and bars: no window spans a pause that is longer than both
_TASK = 20_000  # windows
_SAME_BARS = 1.5  # the ratio of two bar lengths within which they count as one

Ends: TypeAlias = Mapping[str, Array]  # windows, by symbol: the row of each one's last bar


class Nearest(NamedTuple):
    """Each window's nearest centroid, and the distance to it."""

    labels: Array
    distances: Array


@dataclass(frozen=True)
class SymbolBars:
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
) -> tuple[dict[str, SymbolBars], list[str]]:
    """The symbols that fill a window, and notes on those that do not and on holes."""
    histories, notes = {}, []
    for symbol, bars in prices.items():
        if len(bars) < settings.length:
            notes.append(f"{symbol}: skipped, since its {len(bars):,} bars do not fill a window of {settings.length}.")
            continue
        candles = np.array(candles_of(bars, symbol, settings), float, order="C")
        histories[symbol] = history = SymbolBars(bars.index, day_numbers(bars.index), candles)
        if holes := history.holes[-1]:
            notes.append(f"{symbol}: windows and returns that span a pause of weeks ({holes:,} found) are not used.")
    if not histories:
        raise KbarsError(f"Too few bars: no symbol has the {settings.length} that one window needs.")
    return histories, notes


def require_bar_length(histories: Mapping[str, SymbolBars], days: float, owner: str) -> None:
    """Refuse to compare bars of one length with those of another, on which returns mean something else."""
    for symbol, history in histories.items():
        if not days / _SAME_BARS < history.bar_days < days * _SAME_BARS:
            raise KbarsError(
                f"{symbol} has bars {history.bar_days:.3g} days long, and {owner} has {days:.3g}. Use one bar length."
            )


def list_windows(ends: Ends) -> tuple[Array, Array]:
    """All windows in one list: the place of each one's symbol in `ends`, and its last row."""
    return np.repeat(np.arange(len(ends)), [len(rows) for rows in ends.values()]), np.concatenate(list(ends.values()))


def stack_windows(histories: Mapping[str, SymbolBars], ends: Ends, settings: WindowSettings) -> Array:
    """All symbols' windows at their `ends`, in one array."""
    stack = np.empty((sum(map(len, ends.values())), settings.length, settings.n_channels), np.float32)
    start = 0
    for symbol, rows in ends.items():
        cut_windows(histories[symbol].candles, rows, settings, stack[start : start + len(rows)])
        start += len(rows)
    return stack


def label_histories(
    histories: Mapping[str, SymbolBars], ends: Ends, centroids: Array, settings: WindowSettings
) -> dict[str, Nearest]:
    """Each symbol's windows matched to `centroids`, on all workers."""
    tasks = [(symbol, rows[at : at + _TASK]) for symbol, rows in ends.items() for at in range(0, len(rows), _TASK)]
    found = spread(
        lambda task: label_windows(histories[task[0]].candles, task[1], centroids, settings), tasks, "Matching"
    )
    parts = {symbol: [] for symbol in ends}
    for (symbol, _), part in zip(tasks, found):
        parts[symbol].append(part)
    return {symbol: join_nearest(each) for symbol, each in parts.items()}


def join_nearest(parts: Iterable[tuple[Array, Array]]) -> Nearest:
    """Labels and distances, end to end."""
    return Nearest(*map(np.concatenate, zip(*parts)))
