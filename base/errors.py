"""The one error that kbars raises for bad input, and the checks on settings that raise it."""

from collections.abc import Collection
from numbers import Integral, Real


class KbarsError(ValueError):
    """Input that kbars cannot use. The message is one line that names the cause and the fix."""


def require_whole(name: str, value: object, low: int, high: int) -> None:
    """Refuse anything but a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise KbarsError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")


def require_number(name: str, value: object, low: float, high: float) -> None:
    """Refuse anything but a number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise KbarsError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse anything but one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise KbarsError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
