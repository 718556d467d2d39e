"""Errors for bars that reach a feed or a model without having been cleaned."""

import math

from ..base.errors import KbarsError
from .prices import OHLC
from .timing import format_date


def bad_value(symbol: str, date: object, name: str, value: float) -> KbarsError:
    """The error for a price or feature that cannot be traded or clustered."""
    fix = "Remove the row, or read the bars with load_prices."
    if math.isfinite(value) and (value > 0 or name not in OHLC):
        fix = "That is too large to compute with. Correct it, or rescale its column."
    elif math.isnan(value) and name in OHLC[:3]:
        fix = (
            "Labels and timing need all four prices, and a feed of closes alone trades only as a BarFeed. "
            "If just some rows lack it, read the bars with load_prices."
        )
    return KbarsError(f"{symbol} {format_date(date)}: {name} is {value:g}. {fix}")


def out_of_order(symbol: str, date: object) -> KbarsError:
    """The error for a date that is not after the one before it."""
    return KbarsError(
        f"{symbol} {format_date(date)}: the date is not after the one before it. Read the bars with load_prices."
    )
