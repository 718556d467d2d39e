"""Whether an order can fill at the next open, judged from past bars alone.

Old index data repeats each close as the next open although the market shut overnight. Nobody could
trade that open, and a backtest that does earns the overnight move for free. Such bars, and bars with no
open, fill at the next close. So do opens that are nearly stale, as an index's is before most of its
members have traded. Those are judged over weekends only, which tells them from currencies and futures,
whose opens follow closely on their closes because they trade all night.
"""

from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.compiler import compiled, subroutine

_MEMORY = 0.95  # of the running share of repeated opens: half of it is forgotten in 14 bars
_SAME = 1e-6  # relative; adjusted prices are rounded
_NEAR = 0.1  # of the usual move from close to close
_WEEKEND_MEMORY = 0.9

OPEN_WATCH = np.dtype(
    [
        ("day", np.float64),  # of the last bar; 0 before the first
        ("close", np.float64),
        ("streak", np.float64),  # daily bars in a row with no day between them
        ("repeats", np.float64),  # running share of opens that repeated the close before a break
        ("move", np.float64),  # running average size of a return
        ("near_repeats", np.float64),  # running share of weekends over which the price hardly moved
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
    if watch.day:
        gap = abs(open_ / watch.close - 1)
        watch.repeats += (1 - _MEMORY) * ((market_shut and gap <= _SAME) - watch.repeats)
        if 1.5 < elapsed < 4.5:
            watch.near_repeats += (1 - _WEEKEND_MEMORY) * ((gap <= _NEAR * watch.move) - watch.near_repeats)
        watch.move += (1 - _MEMORY) * (abs(close / watch.close - 1) - watch.move)
    watch.day, watch.close = day, close
    watch.at_close = watch.repeats > 0.5 or watch.near_repeats > 0.75 or not open_ > 0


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
