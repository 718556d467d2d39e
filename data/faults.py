"""Errors for bars that reach a feed or a model without having been cleaned."""

from ..base.errors import KbarsError
from .timing import format_date


def bad_value(symbol: str, date: object, name: str, value: float) -> KbarsError:
    """The error for a price or feature that cannot be traded or clustered."""
    return KbarsError(
        f"{symbol} {format_date(date)}: {name} is {value:g}. Remove the row, or read the bars with load_prices."
    )


def out_of_order(symbol: str, date: object) -> KbarsError:
    """The error for a date that is not after the one before it."""
    return KbarsError(
        f"{symbol} {format_date(date)}: the date is not after the one before it. Read the bars with load_prices."
    )
