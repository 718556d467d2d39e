"""Other futures for the same past: bars, and the data among a strategy's parameters, cut off or altered."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..data.prices import OHLC, Prices
from ..data.timing import day_numbers

SAME_TIME = 1e-8  # days, about a millisecond: feeds round a date in different ways
_MOST_SETTINGS = 30  # numbers in one parameter; more are taken for data
WILD = ("rise", "fall")
ALTERED = (*WILD, "calm")
_CALM = 0.001  # of each log move; none at all would have indicators divide by zero
_JUMP = 0.2  # the largest log move that is added to the first gap, and to the first body


@dataclass(frozen=True)
class Future:
    """What becomes of everything dated after `day`.

    Attributes
    ----------
    kind : "rise", "fall", "calm" or "cut"
        A wild move either way, next to no move, or no data at all. Where one symbol rises the next
        falls, so that their ranking changes too.
    from_open : bool
        Also alter the bar of `day` itself, but for its open.
    last_day : float
        Bars after it are dropped, which spares indicators the work.
    """

    day: float
    kind: str
    from_open: bool
    seed: int
    last_day: float = np.inf

    @property
    def altered(self) -> bool:
        """Whether there is later data."""
        return self.kind != "cut"

    def __str__(self) -> str:
        if self.from_open:
            return "the rest of that bar, after its open, was altered"
        return "later data was altered" if self.altered else "later data was removed"

    def prices(self, prices: Prices) -> Prices:
        """The bars in this future."""
        day = self.day + (-SAME_TIME if self.from_open else SAME_TIME)
        tables = {}
        for number, (symbol, bars) in enumerate(prices.items()):
            days = day_numbers(bars.index)
            kept = days.searchsorted(self.last_day + SAME_TIME)
            tables[symbol] = self._table(bars.iloc[:kept], days[:kept] > day, (-1) ** number)
        return Prices(tables)

    def parameter(self, value: Any, prices: Prices) -> Any:
        """A parameter in this future. What has no dates is left as it is."""
        if (days := _days_of(value, prices)) is not None:
            # A daily bar is dated at midnight, yet all that is stamped on its day may be known at its close.
            later = days >= self.day + 1 if self.day % 1 == 0 else days > self.day + SAME_TIME
            return self._dated(value, later)
        if isinstance(value, Prices):
            return self.prices(value)
        if type(value) is dict:
            return {key: self.parameter(item, prices) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(self.parameter(item, prices) for item in value)
        return value

    def _dated(self, value: Any, later: Array) -> Any:
        if isinstance(value, pd.DataFrame):
            return self._table(value, later)
        if isinstance(value, pd.Series):
            return self._table(value.to_frame(), later).iloc[:, 0].rename(value.name)
        if isinstance(value, np.ndarray):
            table = self._table(pd.DataFrame(value.reshape(len(value), -1)), later)
            return table.to_numpy(copy=True).reshape(-1, *value.shape[1:])
        items = list(value.values() if isinstance(value, dict) else value)
        picks = np.flatnonzero(~later)
        if self.altered:
            picks = self._picks(pd.Series(items), later)
        if isinstance(value, dict):
            keys = [key for key, is_later in zip(value, later) if self.altered or not is_later]
            return {key: items[pick] for key, pick in zip(keys, picks)}
        return type(value)(items[pick] for pick in picks)

    def _table(self, table: pd.DataFrame, later: Array, side: int = 1) -> pd.DataFrame:
        if not (self.altered and later.any()):
            return table.loc[~later]
        columns = [(str(name).lower(), column) for name, column in table.items()]
        prices = {
            name: column.to_numpy()
            for name, column in columns
            if name in OHLC and column.dtype == float and (column.to_numpy() > 0).all() and table.index.is_unique
        }
        moved = self._move(prices, later, side) if "close" in prices else {}
        values = {}
        for place, (name, column) in enumerate(columns):
            values[place] = moved.get(name, column.array)
            is_data = pd.api.types.is_numeric_dtype(column) or (len(columns) == 1 and column.dtype == "str")
            if is_data and name not in moved:  # text beside other columns is taken for a key, such as a symbol
                values[place] = column.array.take(self._picks(column, later, side))
        altered = pd.DataFrame(values, table.index)
        altered.columns, altered.attrs = table.columns, table.attrs
        return altered

    def _move(self, prices: dict[str, Array], later: Array, side: int) -> dict[str, Array]:
        """Prices that stand nearly still, or that gap and run far with long wicks. They are still possible bars."""
        first, count = int(later.argmax()), int(later.sum())
        if self.kind == "calm":
            level = prices.get("open", prices["close"])[first] if self.from_open else prices["close"][max(first - 1, 0)]
            return {name: np.where(later, level * (values / level) ** _CALM, values) for name, values in prices.items()}
        sizes = np.random.default_rng([self.seed, 1 + side]).uniform(0.5, 1, (count, 4))
        pushes = np.zeros((len(later), 4))  # added to each bar's gap, body and two wicks
        pushes[later] = _JUMP * sizes / np.arange(1, count + 1)[:, None]
        pushes[first, 0] *= not self.from_open
        factors = np.exp((side if self.kind == "rise" else -side) * pushes[:, :2].cumsum()).reshape(-1, 2)
        scale = {
            "open": factors[:, 0],
            "high": factors.max(axis=1) * np.exp(pushes[:, 2]),
            "low": factors.min(axis=1) / np.exp(pushes[:, 3]),
            "close": factors[:, 1],
        }
        return {name: np.where(later, values * scale[name], values) for name, values in prices.items()}

    def _picks(self, column: pd.Series, later: Array, side: int = 1) -> Array:
        """For each row, the row whose value it takes. So a column holds only what it held before, whatever that means.

        The first later row takes the highest, lowest or middle value, and the rest take others near it.
        """
        picks, ranked = np.arange(len(column)), column.array.argsort(kind="stable")[: column.count()]
        if len(ranked):
            spread = np.random.default_rng(self.seed).uniform(0, 0.5, later.sum())
            spread[:1] = 0
            places = 0.5 + spread / 5 if self.kind == "calm" else 1 - spread if self.kind == "rise" else spread
            picks[later] = ranked[::side][(places * (len(ranked) - 1)).astype(int)]
        return picks


def holds_dated_data(value: Any, prices: Prices) -> bool:
    """Whether a `Future` changes anything in this parameter."""
    return _days_of(value, prices) is not None or any(holds_dated_data(item, prices) for item in _parts(value))


def holds_unseen_data(value: Any, prices: Prices) -> bool:
    """Whether this parameter holds anything, other than plain settings, that a `Future` cannot reach."""
    plain = Number | str | bytes | np.generic | datetime.date | datetime.time | datetime.timedelta | type | None
    if isinstance(value, plain) or _days_of(value, prices) is not None:
        return False
    parts = _parts(value)
    if len(parts) > _MOST_SETTINGS and any(isinstance(item, Number) for item in parts):
        return True
    return any(holds_unseen_data(item, prices) for item in parts) if _is_container(value) else True


def _is_container(value: Any) -> bool:
    return type(value) in (dict, list, tuple, Prices)


def _parts(value: Any) -> list[Any]:
    return list(value.values() if isinstance(value, Mapping) else value) if _is_container(value) else []


def _days_of(value: Any, prices: Prices) -> Array | None:
    """The day number of each row: from the value's own dates, or from the bars that it is as long as."""
    if isinstance(value, pd.DataFrame | pd.Series):
        columns = [column for _, column in value.items()] if isinstance(value, pd.DataFrame) else []
        for dates in [*map(value.index.get_level_values, range(value.index.nlevels)), *columns]:
            if pd.api.types.is_datetime64_any_dtype(dates) or pd.api.types.infer_dtype(dates) == "date":
                return day_numbers(pd.DatetimeIndex(dates).tz_localize(None))
    elif type(value) in (dict, list, tuple):
        if not value or not all(isinstance(item, Number | np.bool_) for item in _parts(value)):
            return None
        if isinstance(value, dict):
            dated = all(isinstance(key, datetime.date) for key in value)
            return day_numbers(pd.DatetimeIndex(list(value)).tz_localize(None)) if dated else None
    elif not (isinstance(value, np.ndarray) and value.ndim):
        return None
    calendars = [bars.index for bars in prices.values() if len(bars) == len(value) > _MOST_SETTINGS]
    return day_numbers(calendars[0]) if calendars and all(map(calendars[0].equals, calendars)) else None
