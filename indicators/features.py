"""A candle as a point: its high, low and close, relative to its open."""

import math

from ..base.arrays import Array
from ..base.compiler import subroutine

DECAY = 0.94  # of every running average here, as in RiskMetrics
_WIDEST = 3.0  # normal ranges; without a cap, one crash takes a cluster for itself
_FLOOR = 1e-6  # on the normal range, since real files open with hundreds of flat bars


@subroutine
def ratios(open_: float, high: float, low: float, close: float, point: Array) -> None:
    """Write high, low and close over the open into `point`."""
    point[0], point[1], point[2] = high / open_, low / open_, close / open_


@subroutine
def rescale(point: Array, normal_range: float) -> float:
    """Turn `ratios` into logs over yesterday's normal range, and return today's normal range.

    A negative `normal_range` marks the first bar, which sets its own.
    """
    high, low, close = math.log(point[0]), math.log(point[1]), math.log(point[2])
    spread = max(max(high, close), 0.0) - min(min(low, close), 0.0)
    if normal_range < 0:
        normal_range = spread
    unit = max(max(normal_range, _FLOOR), spread / _WIDEST)
    point[0], point[1], point[2] = high / unit, low / unit, close / unit
    return DECAY * normal_range + (1 - DECAY) * spread
