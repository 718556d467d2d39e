"""Bars as the models take them: rows of day number, open, high, low and close, then the user's own features."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.compiler import compiled
from ..base.errors import KbarsError
from ..clustering.step import LARGEST_VALUE
from ..data.faults import bad_value, out_of_order
from ..data.prices import OHLC, lower_columns, require_columns, symbol_of
from ..data.timing import dates_of, day_numbers, format_date
from .settings import CandleSettings

_OPEN, _HIGH, _LOW, FIRST_FEATURE = 1, 2, 3, 5


def bar_rows(bars: pd.DataFrame, settings: CandleSettings) -> Array:
    """A frame as rows. Their values are not yet checked."""
    bars, columns = lower_columns(bars), [*OHLC, *settings.columns]
    require_columns(bars, columns, symbol_of(bars))
    try:
        values = [bars[name].to_numpy(float, na_value=np.nan) for name in columns]
    except (TypeError, ValueError) as error:
        raise KbarsError(f"{symbol_of(bars)}: {', '.join(columns)} must be numbers: {error}") from error
    return np.column_stack([day_numbers(bars.index), *values])


@compiled
def first_fault(rows: Array, day: float, started: bool) -> int:
    """The flat position of the first value that cannot be used, or -1.

    `day` is that of the bar before. Features may be missing until a bar has had them all, and so `started`.
    """
    width = rows.shape[1]
    for bar in range(len(rows)):
        complete = True
        for column in range(width):
            value = rows[bar, column]
            if column == 0:
                sound = day < value < LARGEST_VALUE
            elif column < FIRST_FEATURE:  # prices may have any scale: only their ratios are clustered
                sound = value > 0 and value / rows[bar, _OPEN] < LARGEST_VALUE
            elif math.isnan(value) and not started:
                sound, complete = True, False
            else:
                sound = abs(value) < LARGEST_VALUE
            if not sound or (column == _LOW and value > rows[bar, _HIGH]):
                return bar * width + column
        day, started = rows[bar, 0], started or complete
    return -1


def fault_error(rows: Array, fault: int, symbol: str, features: Sequence[str] = ()) -> KbarsError:
    """The error for what `first_fault` found."""
    bar, column = divmod(fault, rows.shape[1])
    row, date = rows[bar], dates_of(rows[bar, :1])[0]
    if column == 0:
        return out_of_order(symbol, date)
    if column == _LOW and row[_LOW] > row[_HIGH]:
        return KbarsError(
            f"{symbol} {format_date(date)}: high is {row[_HIGH]:g}, below the low of {row[_LOW]:g}. "
            "Check the order of the columns, or read the bars with load_prices."
        )
    return bad_value(symbol, date, [*OHLC, *features][column - 1], row[column])
