"""Whether an order can fill at the next open, judged from past bars alone.

Old index data repeats each close as the next open although the market shut overnight. Nobody could
trade that open, and a backtest that does earns the overnight move for free. Such bars, and bars with no
open, fill at the next close.
"""

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.compiler import compiled, subroutine

_MEMORY = 0.95  # of the running share of repeated opens: half of it is forgotten in 14 bars
_SAME = 1e-6  # relative; adjusted prices are rounded

OPEN_WATCH = np.dtype(
    [
        ("day", np.float64),  # of the last bar; 0 before the first
        ("close", np.float64),
        ("streak", np.float64),  # daily bars in a row with no day between them
        ("repeats", np.float64),  # running share of opens that repeated the close before a break
        ("at_close", np.bool_),  # whether an order sent now fills at the next close
    ],
    align=True,
)


@subroutine
def watch_open(watch: Any, day: float, open_: float, close: float) -> None:
    """Update an `OPEN_WATCH` record with one more bar."""
    elapsed = day - watch.day
    watch.streak = watch.streak + 1 if elapsed < 1.5 else 0.0
    market_shut = elapsed > 0.75 and watch.streak < 7
    repeated = market_shut and abs(open_ - watch.close) <= _SAME * open_
    watch.repeats = _MEMORY * watch.repeats + (1 - _MEMORY) * repeated
    watch.day, watch.close = day, close
    watch.at_close = watch.repeats > 0.5 or not open_ > 0


@compiled
def _fill_prices(days: Array, opens: Array, closes: Array, watch: Array, prices: Array) -> None:
    for bar in range(len(days)):
        prices[bar] = closes[bar] if watch[0].at_close else opens[bar]
        watch_open(watch[0], days[bar], opens[bar], closes[bar])


def fill_prices(days: Array, opens: Array, closes: Array) -> Array:
    """For each bar, the price at which an order sent on the bar before it fills."""
    days, opens, closes = (np.array(column, float) for column in (days, opens, closes))
    prices = np.empty(len(days))
    _fill_prices(days, opens, closes, np.zeros(1, OPEN_WATCH), prices)
    return prices
