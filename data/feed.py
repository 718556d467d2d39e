"""A backtrader feed that loads a frame in one step."""

import array
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd
from backtrader.linebuffer import LineBuffer

from ..base.arrays import Array
from ..base.errors import KbarsError
from .faults import bad_value, out_of_order
from .prices import OHLC, lower_columns, require_columns, symbol_of
from .timing import bar_days, day_numbers


class BarFeed(bt.feed.DataBase):
    """Feed one symbol's bars to backtrader: `BarFeed(dataname=bars)`.

    It gives the same results as `PandasData`, several times sooner, and differs only where that one
    goes wrong silently:

    - Rows without prices are left out. Other bad prices, and dates out of order, are refused.
    - A frame with closes alone gets them as its open, high and low too, so orders fill at the next close.
    - The timeframe is read from the dates, unless one is given.
    - Daily bars with a time zone keep their date.

    Any other numeric column becomes a line of its lower-case name, for use as a feature.
    """

    params = {"timeframe": None}

    def __init__(self) -> None:
        bars = lower_columns(self.p.dataname)
        self._name = self.p.name or str(bars.attrs.get("symbol", ""))
        require_columns(bars, ["close"], self._name or symbol_of(bars))
        self.close_only = not set(OHLC) <= set(bars.columns)
        columns = _checked_columns(bars, self._name or symbol_of(bars))
        if self.p.timeframe is None:
            self.p.timeframe, self.p.compression = _timeframe(bar_days(columns["datetime"]))
        self.extra_lines: dict[str, Any] = {}
        self._columns = [(self._line(name), values) for name, values in columns.items()]
        lines = {name: getattr(self.lines, name) for name in self.getlinealiases()}
        for name, line in lines.items():  # or `feed.close` goes through two fallbacks, several times on each bar
            setattr(self, name, line)
        self._ticks = [(f"tick_{name}", line) for name, line in lines.items() if name != "datetime"]
        self._ticks.append(("tick_last", self.lines.close))
        self._bulk = False

    def _line(self, name: str) -> Any:
        if name in self.getlinealiases():
            return getattr(self.lines, name)
        line = LineBuffer()
        self.lines.lines.append(line)
        if not hasattr(self, name):
            setattr(self, name, line)
        self.extra_lines[name] = line
        return line

    def start(self) -> None:
        super().start()
        self._row, self._bulk = -1, False

    def _load(self) -> bool:
        self._row += 1
        if self._row >= len(self._columns[0][1]):
            return False
        for line, values in self._columns:
            line.array[line._idx] = values.item(self._row)
        return True

    def preload(self) -> None:
        if self._filters or self._tzinput or self.lines.close.extension:
            super().preload()
            return
        days = self._columns[0][1]
        kept = (days >= self.fromdate) & (days <= self.todate)
        for line in self.lines.lines:
            line.array = array.array("d", [np.nan]) * int(kept.sum())
        for line, values in self._columns:
            line.array = array.array("d", values[kept].tobytes())
        self.home()
        self._tick_nullify()
        self._row, self._bulk, self._buffers = len(days), True, self.lines.lines

    # The methods below run on every bar, and take most of an empty run. They skip the layers of calls between
    # a feed and its buffers and, once it is loaded in bulk, the bookkeeping that only replayed ticks need.

    def advance(self, size: int = 1, datamaster: Any = None, ticks: bool = True) -> None:
        if not self._bulk or datamaster is not None:
            super().advance(size, datamaster, ticks)
            return
        for line in self._buffers:
            line._idx += size
            line.lencount += size

    def advance_peek(self) -> float:
        days = self._columns[0][0]
        return days.array[days.lencount] if days.lencount < len(days.array) - days.extension else np.inf

    def _tick_fill(self, force: bool = False) -> None:
        if not self._bulk and (force or vars(self).get("tick_close") is None):
            for name, line in self._ticks:
                setattr(self, name, line.array[line._idx])

    def __len__(self) -> int:
        return self.lines.lines[0].lencount


def _checked_columns(bars: pd.DataFrame, symbol: str) -> dict[str, Array]:
    """Each line's values, the dates first."""
    prices = [name for name in OHLC if name in bars.columns]
    bars = bars.select_dtypes(["number", "bool"])
    if missing := set(prices) - set(bars.columns):
        raise KbarsError(f"{symbol}: {min(missing)} holds text, not numbers. Read the bars with load_prices.")
    columns = {str(name): column.to_numpy(float, na_value=np.nan) for name, column in bars.items()}
    columns: dict[str, Any] = {"datetime": day_numbers(bars.index), **dict.fromkeys(OHLC, columns["close"]), **columns}
    priced = ~np.isnan([columns[name] for name in prices]).all(axis=0)
    columns, dates = {name: values[priced] for name, values in columns.items()}, bars.index[priced]
    for name in prices:
        if len(bad := np.flatnonzero(~((columns[name] > 0) & (columns[name] < np.inf)))):
            raise bad_value(symbol, dates[bad[0]], name, float(columns[name][bad[0]]))
    if len(bad := np.flatnonzero(~(np.diff(columns["datetime"], prepend=0) > 0))):
        raise out_of_order(symbol, dates[bad[0]])
    return columns


def _timeframe(days: float) -> tuple[int, int]:
    """backtrader's timeframe and compression for bars this many days apart."""
    frames = bt.TimeFrame
    for frame, length in (
        (frames.Months, 30),
        (frames.Weeks, 7),
        (frames.Days, 1),
        (frames.Minutes, 1 / 1440),
    ):
        if days >= 0.85 * length:
            return frame, round(days / length)
    return frames.Seconds, max(1, round(days * 86_400))
